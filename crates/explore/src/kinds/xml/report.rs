//! The failed tests of a report, in JUnit's format or one that marks a test by an attribute.

use std::collections::HashMap;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::kinds::convert::{fit, line_number};
use crate::outline::one_line;

const ROOTS: [&str; 6] =
    ["<testsuite", "<test-run", "<test-results", "<TestRun", "<testng-results", "<assemblies"];
const TESTS: [&str; 5] = ["testcase", "test-case", "test-method", "test", "UnitTestResult"];
const CAUSES: [&str; 4] = ["failure", "error", "message", "Message"];
const NAME_BYTES: usize = 90;
const CAUSE_BYTES: usize = 130;

struct Test<'a> {
    tag: BytesStart<'a>,
    start: usize,
    failed: bool,
    cause: Option<String>,
}

pub fn is_report(head: &str) -> bool {
    ROOTS.iter().any(|root| head.contains(root))
}

/// The count, then a failed test for each cause, commonest first.
pub fn failures(report: &[u8], budget: usize) -> String {
    let text = spill_json::lossy(report);
    let (tests, failed) = failed_tests(&text);
    let mut causes: HashMap<String, (usize, &Test)> = HashMap::new();
    for test in &failed {
        let pattern = test.cause.as_deref().unwrap_or_default().replace(char::is_numeric, "");
        causes.entry(pattern).or_insert((0, test)).0 += 1;
    }
    let mut causes: Vec<_> = causes.into_values().collect();
    causes.sort_by_key(|&(count, test)| (std::cmp::Reverse(count), test.start));
    let lines = causes.into_iter().map(|(count, test)| {
        let line = line_number(text.as_bytes(), test.start);
        let names =
            ["classname", "name", "testName"].into_iter().filter_map(|name| attribute(&test.tag, name));
        let name = one_line(names.collect::<Vec<_>>().join(" ").as_bytes(), NAME_BYTES);
        let cause = test.cause.as_ref().map_or(String::new(), |cause| format!(": {cause}"));
        let others = if count > 1 { format!(" [+{} like it]", count - 1) } else { String::new() };
        format!("{line}:{name}{cause}{others}")
    });
    fit(&format!("{} of {tests} tests failed:", failed.len()), lines, budget)
}

/// With the number of all tests.
fn failed_tests(text: &str) -> (usize, Vec<Test<'_>>) {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut tests = 0;
    let mut failed = Vec::new();
    let mut current: Option<Test> = None;
    loop {
        let start = reader.buffer_position() as usize;
        match reader.read_event() {
            Ok(Event::Start(tag)) if TESTS.contains(&tag.name().0) => {
                current = Some(Test { failed: is_marked_failed(&tag), tag, start, cause: None });
            }
            Ok(Event::Start(tag)) if CAUSES.contains(&tag.name().0) => {
                let Some(test) = &mut current else { continue };
                test.failed |= matches!(tag.name().0, "failure" | "error");
                if test.failed && test.cause.is_none() {
                    let content = &text[reader.buffer_position() as usize..];
                    let cause = attribute(&tag, "message").or_else(|| opening_text(content));
                    test.cause = cause.map(|cause| one_line(cause.as_bytes(), CAUSE_BYTES));
                }
            }
            Ok(Event::End(tag)) if TESTS.contains(&tag.name().0) => {
                tests += usize::from(current.is_some());
                failed.extend(current.take().filter(|test| test.failed));
            }
            Ok(Event::Eof) | Err(_) => return (tests, failed),
            Ok(_) => {}
        }
    }
}

fn is_marked_failed(tag: &BytesStart) -> bool {
    let is_failure =
        |value: String| ["fail", "failed", "error"].iter().any(|word| value.eq_ignore_ascii_case(word));
    // Most tests pass, and this spares them a look at each attribute.
    let may_be = ["ail", "AIL", "rror"].iter().any(|part| tag.contains(part));
    may_be
        && ["result", "outcome", "status"].into_iter().filter_map(|name| attribute(tag, name)).any(is_failure)
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    let attribute = tag.try_get_attribute(name).ok()??;
    let value = attribute.normalized_value(XmlVersion::Implicit1_0).unwrap_or(attribute.value);
    (!value.is_empty()).then(|| value.into())
}

/// The text with which an element's `content` opens.
fn opening_text(content: &str) -> Option<String> {
    let content = content.trim_start();
    let text = match content.strip_prefix("<![CDATA[") {
        Some(data) => data.split("]]>").next()?.into(),
        None => quick_xml::escape::unescape(content.split('<').next()?).ok()?,
    };
    (!text.is_empty()).then(|| text.into())
}
