//! Web pages, read as their title, their text in Markdown, and their links.
//!
//! This uses html5ever's tokenizer alone. Its tree takes time by the square of the nesting, and the converters
//! that build on it escape `_` and `*` in the text, so that a grep for `date_bin` would find nothing.

mod markdown;
mod page;

use page::Page;
use serde_json::json;

use super::convert::{self, Converter, fit};
use super::log::is_alarming;
use super::sample::reports_failure;
use super::{Kind, Outliner, document, xml};
use crate::budget::cost;
use crate::outline::label;
use crate::views::{Call, Data, Misfit, Preview, Text, Views};

pub const KIND: Kind = Kind { name: "html", tell, preview, data: Some(data), outline: Outliner::None };

const HTML: Converter<Page> = Converter {
    opening: xml::opening,
    convert: |source| Ok(Page::read(&source.text)),
    max_bytes: 64 << 20,
    previewed_bytes: 2_000_000,
};
const COMMON_TAGS: &str = "a article aside b blockquote body br button code dd div dl dt em footer form h1 h2 h3 h4 h5 \
    h6 head header hr i img input label li link main meta nav ol option p path pre script section select small span \
    strong style sub sup svg table tbody td th thead title tr u ul";
const CONVINCING_TAGS: usize = 6;
/// This much of the end is searched for what a failed run printed after the page.
const END_BYTES: usize = 64 << 10;
const UNCLOSED_END_BYTES: usize = 2 << 10;

fn tell(text: &Text) -> bool {
    let Some(source) = HTML.sample(text) else { return false };
    let head = source.text.to_ascii_lowercase();
    let mut start = head.trim_start();
    while let Some((_, end)) =
        [("<?", ">"), ("<!--", "-->")].into_iter().find(|(open, _)| start.starts_with(open))
    {
        start = start.split_once(end).map_or("", |(_, rest)| rest.trim_start());
    }
    let is_page =
        ["<!doctype html", "<html", "<head>", "<body"].iter().any(|opening| start.starts_with(opening));
    let end = &text[text.len().saturating_sub(END_BYTES)..];
    let after_page = match memchr::memmem::rfind(end, b"</html>") {
        Some(at) => &end[at + "</html>".len()..],
        None if text.partial => &[],
        None => &end[end.len().saturating_sub(UNCLOSED_END_BYTES)..],
    };
    let is_html = is_page && !head.contains("<?php")
        || is_fragment(&head) && (text.partial || end.trim_ascii().ends_with(b">"));
    is_html && !reports_failure(after_page) && (after_page.contains(&b'<') || !is_alarming(after_page))
}

/// Markdown and templates can open with HTML too, but go on otherwise.
fn is_fragment(head: &str) -> bool {
    let names = head.split('<').skip(1).filter(|tag| tag.starts_with(char::is_alphabetic));
    let names: Vec<_> = names.filter_map(|tag| tag.split([' ', '>', '/', '\n', '\r', '\t']).next()).collect();
    let is_common = |name: &&&str| COMMON_TAGS.split_whitespace().any(|common| common == **name);
    let is_not_xml = |name: &&str| ["div", "p", "span", "li", "td", "br", "h1", "h2"].contains(name);
    names.len() >= CONVINCING_TAGS
        && !["<?", "\n## ", "\n```", "{%", "={"].iter().any(|sign| head.contains(sign))
        && names.iter().any(is_not_xml)
        && 5 * names.iter().filter(is_common).count() >= 4 * names.len()
}

fn preview(views: &Views, budget: usize) -> Result<Preview, Misfit> {
    let source = HTML.source(&views.text, HTML.previewed_bytes);
    let page = Page::read(&source.text);
    let part = HTML.part(&views.text).map_or(String::new(), |part| format!(" This covers {part}."));
    let heading = [
        Some(format!(
            "A page. jq gets {{title, text, links}}. The line numbers are those of \"jq_expr\":\".text\".{part}"
        )),
        (!page.title.is_empty()).then(|| format!("Title: {}", label(page.title.as_bytes()))),
        convert::remark("before it", source.introduction).as_ref().map(convert::note_line),
        page.text.is_empty().then(|| "It has no text outside its scripts; grep sees those.".into()),
    ];
    let heading = fit("", heading.into_iter().flatten(), budget);
    if page.text.is_empty() || views.text.len() > HTML.max_bytes {
        return Ok(Preview::new(heading, Call::new("read")));
    }
    let described = document::describe(page.text.as_bytes(), budget - cost(&heading));
    Ok(Preview::new(heading + &described.text, described.first_call.with("jq_expr", ".text")))
}

fn data(text: &Text) -> Result<Data, Misfit> {
    let (Page { title, text, links }, notes) = HTML.whole(text)?;
    let links: Vec<_> = links.into_iter().map(|link| json!({"text": link.text, "href": link.href})).collect();
    let page = json!({"title": (!title.is_empty()).then_some(title), "text": text, "links": links});
    Ok(Data::converted(page.to_string().into(), notes))
}
