//! Refuses a question with a part that its operation would not apply.

use spill_proto::{Code, Operation, Question, Refusal};

pub fn check(question: &Question) -> Result<(), Refusal> {
    use Operation::{Diff, Grep, Jq, Outline, Read, Search};
    let Question { operation, jq, lines, other, .. } = question;
    let on_lines = matches!(operation, Read { .. } | Grep(_) | Outline { .. } | Search { .. });
    let is_diff = matches!(operation, Diff { .. });
    let name = operation.name();
    let problem = match operation {
        Jq if jq.is_none() => "jq needs `jq_expr`".to_owned(),
        Diff { .. } if other.is_none() => "diff needs `other`, the id of the earlier result".to_owned(),
        Read { line_offset } if *line_offset != 0 && lines.is_some() => {
            "read takes `lines` or `line_offset`, not both".to_owned()
        }
        Grep(grep) if grep.group && (grep.invert || grep.context > 0) => {
            "`group` counts matches, so it takes neither `invert` nor `context`".to_owned()
        }
        _ if lines.is_some() && !on_lines => format!("{name} takes no `lines`"),
        _ if jq.is_some() && !on_lines && !is_diff && *operation != Jq => {
            format!("{name} takes no `jq_expr`")
        }
        _ if other.is_some() && !is_diff && jq.is_none() => {
            format!("{name} takes `other` only with a `jq_expr`")
        }
        _ => return Ok(()),
    };
    Err(Code::BadArgument.because(problem))
}
