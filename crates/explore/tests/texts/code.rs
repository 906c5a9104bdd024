use crate::support::{assert_has, lines, preview};
use crate::{kind, outline};

#[test]
fn python_definitions_reach_past_strings_and_comments_at_the_margin() {
    let source = r#"import os

class Store(Base):
    def put(
        self,
    ):
        query = """
def not_code():
    pass
"""
# a remark
        if query:
            return 1

    async def get(self): return 2

if __name__ == "__main__":
    main()
"#;
    assert_eq!(
        outline("code", source),
        ["3-15 class Store(Base)", "4-13   def put", "15-15   async def get(self): return 2"]
    );
}

#[test]
fn c_functions_reach_past_labels_and_directives() {
    let source = "\
/* Not a
   function(here) {
 */
int close_all(void);
struct pool {
\tstruct item *first;
};
static int
open_all(int count)
{
#ifdef FAST
\tfor (;;) {
\t\tgoto out;
\t}
#endif
out:
\treturn 0;
}
";
    assert_eq!(
        outline("code", source),
        ["4-4 int close_all(void)", "5-7 struct pool", "9-18 open_all(int count)"]
    );
}

#[test]
fn other_languages_have_their_definitions() {
    let cases: [(&str, &[&str]); 6] = [
        (
            "impl<T> Pool<T>\nwhere\n    T: Send,\n{\n    pub(crate) async fn take(&self) {\n        match x {\n            Some(y) => {\n                y\n            }\n        }\n    }\n}\n",
            &["1-12 impl<T> Pool<T>", "5-11   pub(crate) async fn take(&self)"],
        ),
        ("func (p *Pool) Take() {\n\tq := `\nfunc no() {\n}`\n}\n", &["1-5 func (p *Pool) Take()"]),
        (
            "class A {\n  delete(key) {\n    call(\n      key,\n    );\n  }\n}\ndescribe('A', () => {\n  it('deletes', () => {\n    a();\n  });\n});\n",
            &["1-7 class A", "2-6   delete(key)", "8-12 describe('A', () =>", "9-11   it('deletes', () =>"],
        ),
        (
            "public class A {\n    @Override\n    public List<String> names(int count)\n        throws IOException {\n        return null;\n    }\n}\n",
            &["1-7 public class A", "3-6   public List<String> names(int count)"],
        ),
        (
            "module A\n  def b\n    c = <<~SQL\nselect\n    SQL\n  end\nend\n",
            &["1-7 module A", "2-6   def b"],
        ),
        ("usage() {\n  cat <<'EOF'\nusage: x\nEOF\n}\n", &["1-5 usage()"]),
    ];
    for (source, expected) in cases {
        assert_eq!(outline("code", source), expected);
        assert_eq!(outline("code", &source.replace('\n', "\r\n")), expected);
    }
}

fn functions(count: usize) -> String {
    let body = |n| lines(if n == count / 2 { 40 } else { 2 }, |row| format!("    total = total + {row}"));
    lines(count, |n| format!("def step_{n}(total):\n{}    return total\n", body(n)))
}

#[test]
fn a_file_that_is_read_in_parts_keeps_its_line_numbers_and_shows_its_largest_function() {
    let source = functions(30_000);
    assert!(source.len() > 2 << 20);
    assert_eq!(kind(&source), "code");
    let rows = outline("code", &source);
    assert_eq!((rows.len(), &rows[29_999][..]), (30_000, "150034-150037 def step_29999(total)"));
    assert_has(&preview(&source), &["75001-75042\tdef step_15000", " more]"]);
}

#[test]
fn a_failed_run_that_prints_source_is_a_log() {
    for failure in ["TypeError: x is not a function", "make: *** [all] Error 1", "sh: 1: cc: not found"] {
        assert_eq!(kind(&format!("{}{failure}\n", functions(500))), "log", "{failure}");
    }
}
