use serde_json::json;

use crate::support::*;

#[test]
fn an_element_that_repeats_anywhere_is_always_an_array() {
    let text = "<all><a id='1'><b>x</b><c/><b><![CDATA[<y>]]></b></a><a><b k='&lt;'> z &amp; </b></a></all>";
    let expected = json!({"all": {"a": [{"@id": "1", "b": ["x", "<y>"], "c": null}, {"b": [{"@k": "<", "#text": "z &"}]}]}});
    assert_eq!(value("xml", text), expected);
}

#[test]
fn only_entities_in_the_text_are_resolved() {
    let text =
        "<!DOCTYPE a [<!ENTITY in 'x&#33;'><!ENTITY out SYSTEM 'other.txt'>]><a k='&in;'>&in; &out;<b/></a>";
    assert_eq!(value("xml", text), json!({"a": {"@k": "x!", "b": null, "#text": "x! &out;"}}));
    assert_eq!(notes(&views(text)), "unresolved_entities=1\nmixed_elements=1\n");
}

#[test]
fn bombs_and_deep_nesting_are_refused() {
    let levels = lines(20, |n| format!("<!ENTITY e{} '{}'>", n + 1, format!("&e{n};").repeat(10)));
    for first in ["lol", "", "&e20;"] {
        assert_has(
            &misfit("xml", &format!("<!DOCTYPE a [<!ENTITY e0 '{first}'>{levels}]><a>&e20;</a>")),
            &["limit"],
        );
    }
    assert_has(&misfit("xml", &"<a>".repeat(100_000)), &["limit", "256 levels"]);
}

#[test]
fn a_fault_is_placed_and_an_unfinished_document_is_closed() {
    let start = format!("<all>\n{}", "<a>1</a>\n".repeat(9));
    assert_has(&misfit("xml", &format!("{start}<a></b></all>")), &["line 11"]);
    assert_has(&misfit("xml", &start), &["\"all\" is not closed"]);
    assert_has(&json("xml", &running(&format!("{start}<a k='"))), &[r#""1"]}}"#]);
}

#[test]
fn the_outline_has_the_elements() {
    let text = "<all>\n <a id='1'>\n  <b><c/></b>\n </a>\n <a id='2'/>\n</all>\n";
    assert_eq!(outline(text), ["1-6 all", "2-4 >a id='1'", "3-3 >>b", "5-5 >a id='2'"]);
}

#[test]
fn a_report_opens_with_its_failed_tests_however_large_it_is() {
    let case = |n| match n {
        70_000..70_003 => format!("<testcase name='t{n}'><failure message='{n} &lt; 3'/></testcase>"),
        79_000 => format!("<testcase name='t{n}'><error><![CDATA[no database]]></error></testcase>"),
        _ => format!("<testcase name='t{n}' time='0.1'/>"),
    };
    let text = format!("<testsuite>\n{}</testsuite>", lines(80_000, case));
    assert_has(
        &preview(&text),
        &["4 of 80000 tests failed", "70002:t70000: 70000 < 3 [+2 like it]", "t79000: no database"],
    );
}
