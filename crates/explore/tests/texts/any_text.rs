//! What holds for any bytes, whichever kind they are taken for.

use proptest::prelude::*;
use spill_explore::outline::{Outline, keys};
use spill_explore::views::{Text, Views};
use spill_proto::{Operation, Question};

use crate::support::{Stored, seeded};

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\n", "\n", "\n\n", "\r\n", "\n  ", "\n    ", "\n\t", " ", "\n# A", "\n## b", "\n===", "\n---", "\n```", "\n1.2 Title",
    "Some words that make up a sentence which is long enough to be prose. ", "\ndiff --git a/x b/x", "\n--- a/x\n+++ b/x",
    "\n@@ -1,2 +1,2 @@", "\n@@@ -1 -1 +1 @@@", "\n+", "\n-", "\n\\", "\ncommit 0123456\nAuthor: A", "\nGIT binary patch",
    "\nrename to \"\\303", "def f(", "class A", "{", "}", "[", ")", ":", "\"", "\"\"\"", "`", "/*", "*/", " <<AB", "- ",
    "- main", "- heading \"h\" [level=1]", "- heading [level=2]", "- link \"l\":", "- button", "├── ", "|", "key:", "图书。",
    "\\u00", "\u{1b}[", "\u{301}", "\0",
];

fn texts() -> impl Strategy<Value = Vec<u8>> {
    let piece = prop_oneof![
        20 => proptest::sample::select(PIECES).prop_map(|piece| piece.as_bytes().to_vec()),
        1 => proptest::collection::vec(any::<u8>(), 1..3),
    ];
    proptest::collection::vec(piece, 0..120).prop_map(|pieces| pieces.concat())
}

fn assert_nests(outline: &Outline, line_count: usize) {
    let mut open = vec![line_count];
    // For each depth, the last line of the section before.
    let mut ended = vec![0];
    for section in &outline.sections().collect::<Vec<_>>() {
        assert!(section.depth < open.len(), "{outline:?}");
        open.truncate(section.depth + 1);
        ended.truncate(section.depth + 1);
        assert!(ended[section.depth] < section.first && section.first <= section.last, "{outline:?}");
        assert!(section.last <= open[section.depth] && !section.label.contains('\n'), "{outline:?}");
        ended[section.depth] = section.last;
        open.push(section.last);
        ended.push(section.first - 1);
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn ranges_nest_and_the_first_call_names_lines_that_exist(bytes in texts(), budget in 0..3000usize) {
        let text = Text::new(bytes, false);
        assert_nests(&keys(&text), text.count_lines());
        for kind in ["diff", "document", "code", "tree"] {
            let views = Views::assuming(kind, text.clone());
            assert_nests(views.outline().unwrap(), text.count_lines());
            let call = views.preview(budget).first_call;
            prop_assert!(call.op == "read" || !views.outline().unwrap().is_empty(), "{kind}");
            for (_, lines) in call.arguments.iter().filter(|(name, _)| *name == "lines") {
                let lines: spill_proto::Lines = lines.as_str().unwrap().parse().unwrap();
                prop_assert!(lines.first as usize <= text.count_lines());
            }
        }
    }

    #[test]
    fn the_pages_of_a_search_join(bytes in texts(), query in texts()) {
        let query = String::from_utf8_lossy(&query).into_owned();
        let question = Question { places: true, ..Question::new(Operation::Search { query }) };
        let mut stored = Stored::new(bytes);
        if stored.try_page(&question).is_ok() {
            let whole = stored.joined(&question);
            prop_assert_eq!(stored.joined(&Question { max_bytes: Question::MIN_BYTES, ..question }), whole);
        }
    }
}
