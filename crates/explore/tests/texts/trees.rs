use crate::support::{assert_has, lines, preview};
use crate::{kind, outline};

fn snapshot(links: usize) -> String {
    let links =
        lines(links, |n| format!("    - link \"Item {n}\" [ref=e{n}] [cursor=pointer]:\n      - /url: /{n}"));
    format!(
        "- Page URL: http://localhost/\n```yaml\n- main [ref=m]:\n  - heading \"Shop\" [level=1] [ref=h1]\n  \
         - heading \"Items\" [level=2] [ref=h2]\n  - list:\n{links}  - heading \"Order\" [level=2] [ref=h3]\n  \
         - 'textbox \"Note: {}\" [ref=t1]'\n- contentinfo:\n  - button \"Top\" [ref=b1] [cursor=pointer]\n```\n",
        "long ".repeat(40)
    )
}

#[test]
fn a_snapshot_shows_its_controls_before_its_links() {
    let text = snapshot(2000);
    assert_eq!(kind(&text), "tree");
    assert_has(
        &preview(&text),
        &["1:- Page URL", "… [ref=t1]\n", "button \"Top\" [ref=b1]\n", "link \"Item 0\""],
    );
}

#[test]
fn a_heading_of_a_page_reaches_to_the_next_of_its_level() {
    let rows = outline("tree", &snapshot(10));
    let ranges: Vec<_> = rows.iter().map(|row| row.split([':', '[']).next().unwrap().trim_end()).collect();
    let expected = [
        "3-28 main",
        "4-28   heading \"Shop\"",
        "5-26     heading \"Items\"",
        "27-28     heading \"Order\"",
        "28-28       textbox \"Note",
        "29-30 contentinfo",
        "30-30   button \"Top\"",
    ];
    assert_eq!(ranges, expected);
}

#[test]
fn a_snapshot_with_ids_before_its_roles_keeps_them() {
    let text = "uid=1_0 RootWebArea \"Shop\"\n".to_owned()
        + &lines(900, |n| {
            format!("  uid=1_{n} {} \"Item {n}\"", if n == 700 { "searchbox" } else { "StaticText" })
        });
    assert_eq!(kind(&text), "tree");
    assert_has(&preview(&text), &["702-702\t  uid=1_700 searchbox \"Item 700\""]);
}

#[test]
fn branches_may_be_drawn_or_only_indented() {
    for [one, two, three] in
        [["├── ", "│   └── ", "│       └── "], ["|-- ", "|   `-- ", "|       `-- "], ["  ", "    ", "      "]]
    {
        let text = format!(
            "root\n{}\n400 folders\n",
            lines(200, |n| format!("{one}part{n}\n{two}src\n{three}file{n}"))
        );
        assert_eq!(kind(&text), "tree", "{one}");
        assert_eq!(outline("tree", &text)[..3], ["1-601 root", "2-4   part0", "3-4     src"]);
        assert_has(&preview(&text), &["603:400 folders"]);
        assert_eq!(kind(&(text + "npm error code ELSPROBLEMS\n")), "log");
    }
}
