use crate::support::*;

#[test]
fn keys_keep_their_order_and_numbers_their_digits() {
    let text = "z = 1_000\nb = 0.10\nhex = 0xff\nday = 2027-01-02 10:00:00Z\nfar = -inf\n";
    let expected = r#"{"z":1000,"b":0.10,"hex":255,"day":"2027-01-02T10:00:00Z","far":-Infinity}"#;
    assert_eq!(json("toml", &views(text)), expected);
}

#[test]
fn the_outline_has_tables_and_keys() {
    let text =
        "top = '''\n[no.table]\n'''\n\n[[package]]\nname = 'a'\n[package.needs]\nall = [\n 1,\n]\n[other]\n";
    let expected = [
        "1-3 top",
        "5-10 [[package]] name = 'a'",
        "6-6 >name",
        "7-10 >[package.needs]",
        "8-10 >>all",
        "11-11 [other]",
    ];
    assert_eq!(outline(text), expected);
}

#[test]
fn a_repeated_key_is_a_fault_and_deep_nesting_is_refused() {
    let keys = lines(50, |n| format!("key{n} = {n}"));
    assert_has(&misfit("toml", &format!("{keys}key7 = 1\n")), &["line 51", "duplicate"]);
    assert_has(&misfit("toml", &format!("a = {}", "[".repeat(100_000))), &["limit", "levels"]);
    assert_has(&misfit("toml", &format!("a = {}", "{a = ".repeat(100_000))), &["limit", "levels"]);
}

#[test]
fn an_unfinished_statement_is_left_out() {
    assert_eq!(json("toml", &running("a = 1\nb = [\n 2,\n")), r#"{"a":1}"#);
}
