use spill_proto::{Operation, Question};

use crate::support::{Stored, assert_has, lines, log_line, name};

fn search(query: &str) -> Question {
    Question::new(Operation::Search { query: query.into() })
}

fn best(text: &str, query: &str) -> String {
    Stored::new(text).page(&Question { limit: Some(1), ..search(query) }).1
}

#[test]
fn a_question_finds_its_sentence_in_any_language() {
    let cases = [
        (
            "What is the matter, and what is to be done about it?",
            "Zinc inhibited the enzymes.",
            "What inhibits the enzyme?",
        ),
        (
            "Wie die Stadt wuchs, ist nicht bekannt.",
            "Der Grippeimpfstoff kam aus Köln.",
            "Wie kam der Impfstoff nach KOLN?",
        ),
        ("Город стоит на берегу реки.", "Библиотеку основали монахи.", "Кто основал библиотеки?"),
        ("这个城市的人口每年都在增长，学生也很多。", "图书馆建于一九二零年。", "图书馆是什么时候建的？"),
        ("この町には古い橋がたくさんあります。", "図書館は駅の北にある。", "図書館はどこにありますか"),
        ("เมืองนี้มีแม่น้ำสายใหญ่", "ห้องสมุดเปิดทุกวัน", "ห้องสมุดเปิดเมื่อไร"),
        ("Nothing here is of any use.", "The \u{fb01}lter is in the cafe\u{301}.", "filter café"),
    ];
    for (filler, answer, question) in cases {
        let text = lines(400, |n| format!("{}\n", if n == 250 { answer } else { filler }));
        assert_has(&best(&text, question), &[&format!("501:{answer}\n")]);
    }
}

#[test]
fn a_name_in_code_is_found_however_it_is_spelled() {
    let function = |name: &str| format!("function {name}(input) {{\n  return input;\n}}");
    let source = lines(900, |n| function(&if n == 600 { "parseRetryHeader".into() } else { name(n) }));
    for query in ["parseRetryHeader", "parse_retry_header", "where are retry headers parsed"] {
        let question = Question { limit: Some(1), places: true, ..search(query) };
        let body = Stored::new(&source).page(&question).1;
        assert!(body.starts_with("@ function parseRetryHeader"), "{query}: {body}");
    }
}

#[test]
fn json_on_one_line_gives_a_record_and_its_path() {
    let note = |n| if n == 2000 { r"ok\nGr\u00f6\u00dfe exceeded" } else { "all is as it should be" };
    let rows: Vec<_> = (0..4000).map(|n| format!(r#"{{"id":{n},"note":"{}"}}"#, note(n))).collect();
    let question = Question { places: true, ..search("größe") };
    let (status, body) = Stored::new(format!("[{}]", rows.join(","))).page(&question);
    assert!(status["total"] == 1 && body.len() < 800 && body.starts_with("@ .[2000]"), "{body}");
    assert_has(&body, &["\n1:…", r#""id":2000"#, "…\n"]);
}

#[test]
fn one_message_of_a_log_does_not_fill_the_page() {
    let log = lines(40_000, |n| match n {
        39_000 => {
            "2024-05-02T10:00:00Z \x1b[31mWARN\x1b[0m the pool gave up on its connection to the replica"
                .into()
        }
        _ if n % 50 == 0 => format!("2024-05-02T10:00:00Z INFO connection {n} closed"),
        _ => log_line(n),
    });
    let mut stored = Stored::new(log);
    assert_has(&stored.page(&Question { limit: Some(4), ..search("connection") }).1, &["39001:"]);
    assert_eq!(stored.page(&search("warn")).0["total"], 1);
}

#[test]
fn lines_narrow_a_search_and_keep_their_numbers() {
    let mut stored = Stored::new(lines(3000, log_line));
    assert_eq!(stored.page(&search("items")).0["total"], 3000);
    let (status, body) = stored.page(&Question { lines: "101-110".parse().ok(), ..search("items 104") });
    assert_eq!(status["total"], 10);
    assert!(body.starts_with(&format!("105:{}\n", log_line(104))), "{body}");
}

#[test]
fn pages_join_to_the_whole_answer() {
    let sentence = |n: usize| format!("The {} of the harbour was seen {} times that year. ", name(n), n % 7);
    let text = lines(40, |part| {
        format!("## Part {part}\n\n{}\n", (0..12).map(|n| sentence(part * 12 + n)).collect::<String>())
    });
    let question = Question { places: true, ..search("harbour seen 3 times") };
    let whole = Stored::new(&text).joined(&question);
    assert_eq!(whole.matches("harbour").count(), 480);
    assert_eq!(
        Stored::new(&text).joined(&Question { max_bytes: Question::MIN_BYTES, ..question.clone() }),
        whole
    );
    assert_eq!(Stored::new(&text).joined(&Question { limit: Some(3), ..question }), whole);
}

#[test]
fn words_that_the_text_lacks_are_named() {
    let mut stored = Stored::new(lines(100, log_line));
    assert_eq!(stored.page(&search("what worker had a timeout?")).0["not_found"], "timeout");
    let (status, body) = stored.page(&search("timeout"));
    assert!(status["total"] == 0 && status["hint"].is_string() && body.is_empty());
    assert_has(&stored.try_page(&search("?!")).unwrap_err().to_string(), &["no words"]);
    assert_has(&stored.try_page(&search(&"a ".repeat(600))).unwrap_err().to_string(), &["500 words"]);
}
