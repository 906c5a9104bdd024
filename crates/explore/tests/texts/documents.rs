use crate::support::{assert_has, lines, name, preview};
use crate::{kind, outline};

fn paragraph(n: usize) -> String {
    format!(
        "{n} of the {} came to see what had been made. They stayed for a while, and then went home.",
        name(n)
    )
}

#[test]
fn markdown_headings_nest_and_skip_code_and_settings() {
    let text = "---\ntitle: x\n---\n# The [tool](http://a.example)\n\n```sh\n# a comment\n```\n\n### Deep `call` ##\n\nUse\n---\n\ntext\n\n---\n";
    assert_eq!(outline("document", text), ["4-17 The tool", "10-11   Deep call", "12-17   Use"]);
}

#[test]
fn underlines_rank_in_the_order_of_their_first_use() {
    let text = "*****\nTitle\n*****\n\nOne\n~~~\n\ntext\n\nTwo\n~~~\n";
    assert_eq!(outline("document", text), ["2-11 Title", "5-9   One", "10-11   Two"]);
}

#[test]
fn plain_prose_has_its_numbered_titles_but_no_shell_prompts() {
    let text = format!(
        "1 Start\n\n1.1 Install\n\n{0}\n\n# apt update\n\n# apt install x\n\n2 Use\n\n{0}\n\n17\n\n{0}\n",
        paragraph(3)
    );
    assert_eq!(outline("document", &text), ["1-10 1 Start", "3-10   1.1 Install", "11-17 2 Use"]);
}

#[test]
fn the_lead_passes_over_badges_and_menus() {
    let menu = lines(30, |n| format!("* [Page {n}](/page/{n})"));
    let parts = lines(400, |n| format!("## Part {n}\n\n{}\n", paragraph(n)));
    let text = format!(
        "# Guide\n\n[![build](a.svg)](b)\n\n{menu}\nIt **tells** [how](x.html) the whole of the thing is put together, one part at a time.\n\n{parts}"
    );
    assert_eq!(kind(&text), "document");
    let shown = preview(&text);
    assert!(shown.starts_with("36:It tells how the whole"), "{shown}");
    assert_has(&shown, &["\tGuide\n", "\t  Part 0\n", " more]"]);
}

#[test]
fn prose_without_headings_is_shown_at_even_distances() {
    let text = lines(1000, |n| paragraph(n) + "\n");
    assert_eq!(kind(&text), "document");
    let numbers: Vec<usize> =
        preview(&text).lines().map(|row| row.split(':').next().unwrap().parse().unwrap()).collect();
    assert!(numbers[0] == 1 && numbers.is_sorted() && numbers[numbers.len() - 1] > 1500, "{numbers:?}");
}

#[test]
fn sentences_in_a_log_and_failures_in_a_fence_mislead_nobody() {
    assert_eq!(
        kind(&lines(900, |n| format!("May  2 10:00:{:02} host app: {}", n % 60, paragraph(n)))),
        "log"
    );
    let guide = lines(90, |n| format!("## Fault {n}\n\n{}\n\n```\nerror: no such file\n```\n", paragraph(n)));
    assert_eq!(kind(&guide), "document");
    assert_eq!(kind(&(guide + "error: no such file\n")), "log");
}
