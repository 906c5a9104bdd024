//! The serialized size of a typed result, without serializing its bulk.

use std::{io, mem};

use rmcp::model::{CallToolResult, ContentBlock, TextContent};
use serde::Serialize;
use serde_json::Value;
use spill_json::escaped_len;

/// The JSON around the blocks of a plain success, and around the text of a plain block.
const PLAIN_RESULT_BYTES: usize = r#"{"resultType":"complete","content":[],"isError":false}"#.len();
const PLAIN_TEXT_BYTES: usize = r#"{"text":""}"#.len();

/// Never below the real size. The bulk is lifted out and measured directly, and serde counts what is left, so a
/// field that `rmcp` gains later is counted too.
pub fn size(result: &mut CallToolResult) -> usize {
    let mut content = mem::take(&mut result.content);
    let structured = result.structured_content.as_mut().map(mem::take);
    let bulk = content.iter_mut().map(|block| block_size(block) + 1).sum::<usize>()
        + structured.as_ref().map_or(0, value_size);
    let rest =
        if *result == CallToolResult::success(Vec::new()) { PLAIN_RESULT_BYTES } else { counted(result) };
    (result.content, result.structured_content) = (content, structured);
    bulk.saturating_add(rest)
}

fn block_size(block: &mut ContentBlock) -> usize {
    let ContentBlock::Text(block) = block else { return counted(block) };
    let text = mem::take(&mut block.text);
    let rest = if *block == TextContent::new("") { PLAIN_TEXT_BYTES } else { counted(block) };
    let size = escaped_len(text.as_bytes()) + r#""type":"text","#.len() + rest;
    block.text = text;
    size
}

pub fn value_size(value: &Value) -> usize {
    match value {
        Value::Null | Value::Bool(_) => 5,
        Value::Number(number) => counted(number),
        Value::String(text) => escaped_len(text.as_bytes()) + 2,
        Value::Array(items) => 2 + items.iter().map(|item| value_size(item) + 1).sum::<usize>(),
        Value::Object(members) => {
            2 + members
                .iter()
                .map(|(key, value)| escaped_len(key.as_bytes()) + value_size(value) + 4)
                .sum::<usize>()
        }
    }
}

fn counted(value: &impl Serialize) -> usize {
    let mut counter = Counter(0);
    // What cannot be serialized here cannot be sent either.
    let _ = serde_json::to_writer(&mut counter, value);
    counter.0
}

struct Counter(usize);

impl io::Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::rewrite::tests::{arbitrary, seeded};

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn the_measured_size_is_never_below_the_real_one(result in arbitrary::typed_result()) {
            let mut result: CallToolResult = serde_json::from_value(result).unwrap();
            let real = serde_json::to_vec(&result).unwrap();
            prop_assert!((real.len()..=2 * real.len()).contains(&size(&mut result)));
            prop_assert_eq!(serde_json::to_vec(&result).unwrap(), real);
        }
    }
}
