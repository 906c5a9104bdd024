use spill_explore::outline::keys;

use crate::rows;

#[test]
fn yaml_has_keys_and_items_but_nothing_inside_a_string() {
    let yaml = "\
version: 2
jobs:
- image: rust
  name: build
# a comment
  run: |
    steps:
      - not an item
- plain
- name: test
  needs: build
";
    let expected =
        ["1-1 version", "2-11 jobs", "3-8   [0] name: build", "6-8     run", "10-11   [2] name: test"];
    assert_eq!(rows(&keys(yaml.as_bytes())), expected);
}

#[test]
fn several_documents_are_a_section_each() {
    let yaml = "---\nkind: A\n---\nkind: B\nspec:\n  size: 1\n";
    let expected =
        ["1-2 document 1 kind: A", "2-2   kind", "3-6 document 2 kind: B", "4-4   kind", "5-6   spec"];
    assert_eq!(rows(&keys(yaml.as_bytes())), expected);
}

#[test]
fn an_item_of_json_has_its_true_index() {
    let value = serde_json::json!({"rows": [7, "a", null, {"id": 4, "tags": ["x"]}]});
    let json = serde_json::to_string_pretty(&value).unwrap();
    assert_eq!(rows(&keys(json.as_bytes())), ["2-12 rows", "6-11   [3] \"id\": 4", "8-10     tags"]);
    assert!(keys(value.to_string().as_bytes()).is_empty());
}
