use serde_json::json;

use crate::support::*;

fn text(body: &str) -> String {
    value("html", &format!("<!doctype html>{body}"))["text"].as_str().unwrap().trim_end().into()
}

#[test]
fn a_page_is_its_title_text_and_links() {
    let page = "<html><head><title> A &amp; B </title><style>p{}</style><script>if (a<b) '<p>'</script></head>\
        <body><svg><title>icon</title></svg><p>See <a href='/x'>the <b>date_bin</b>\n page</a>.";
    let links = [json!({"text": "the date_bin page", "href": "/x"})];
    assert_eq!(
        value("html", page),
        json!({"title": "A & B", "text": "See the date_bin page.\n", "links": links})
    );
}

#[test]
fn blocks_become_markdown() {
    for (html, markdown) in [
        (
            "<h2><div>Use</div> it</h2><p># no heading<p>10<sup>3</sup> <code>x</code>",
            "## Use it\n\n\\# no heading\n\n10^3 `x`",
        ),
        ("<ol start=3><li>a<ul><li><p>b</ul><li>c</ol>", "3. a\n  - b\n4. c"),
        ("<pre>\n# a\n  <b>b</b></pre><blockquote>c<br>d</blockquote>", "```\n# a\n  b\n```\n\n> c\n> d"),
        (
            "<table><tr><th colspan=2>a<tr><td>b|<p>c<td>d</table>e",
            "| a |  |\n| --- | --- |\n| b\\| c | d |\n\ne",
        ),
        ("<table><tr><td>menu<td><h1>Title</h1>text</table>", "menu\n\n# Title\n\ntext"),
    ] {
        assert_eq!(text(html), markdown);
    }
}

#[test]
fn any_nesting_is_read() {
    assert!(text(&format!("{}deep", "<div><b><ul><blockquote>".repeat(50_000))).ends_with("deep"));
}

#[test]
fn the_preview_is_of_the_text() {
    let parts = lines(20, |n| format!("<h2>Part {n}</h2><p>Rule {n} says to wait.</p>"));
    let preview = views(&format!("<html><title>Rules</title><script>var a</script>{parts}")).preview(2048);
    assert_has(&preview.text, &["Title: Rules", "Part 7"]);
    assert_has(&preview.first_call.json(), &[r#""jq_expr":".text""#]);
}
