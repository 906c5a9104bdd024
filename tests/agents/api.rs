//! As much of each model API as an agent needs: the tools on offer, a reply, and what a tool returned.

use serde_json::{Value, json};

use crate::items;

#[derive(Clone, Copy)]
pub enum Api {
    Anthropic,
    Gemini,
    ChatCompletions,
    Responses,
}

/// The model's call of a tool. For a free-form tool, the input is a string.
pub struct Call<'a> {
    pub id: &'a str,
    pub tool: &'a str,
    pub input: &'a Value,
}

/// A tool's result, as the model got it.
#[derive(Debug)]
pub struct Seen {
    pub text: String,
    pub is_error: bool,
}

impl Api {
    pub fn tools(self, request: &Value) -> Vec<String> {
        let listed = items(&request["tools"]);
        let tools: Vec<&Value> = match self {
            Self::Anthropic => listed.collect(),
            Self::Gemini => listed.flat_map(|tool| items(&tool["functionDeclarations"])).collect(),
            Self::ChatCompletions => listed.map(|tool| &tool["function"]).collect(),
            Self::Responses => {
                listed.chain(items(&request["input"]).flat_map(|item| items(&item["tools"]))).collect()
            }
        };
        tools.iter().filter_map(|tool| tool["name"].as_str()).map(String::from).collect()
    }

    /// The result of the last call in a request.
    pub fn last_result(self, request: &Value) -> Option<Seen> {
        let parts_of = |list, key| items(&request[list]).flat_map(move |message| items(&message[key]));
        let (content, is_error) = match self {
            Self::Anthropic => {
                let block = parts_of("messages", "content").rfind(|block| block["type"] == "tool_result")?;
                (&block["content"], block["is_error"] == true)
            }
            Self::Gemini => {
                let part =
                    parts_of("contents", "parts").rev().find_map(|part| part.get("functionResponse"))?;
                let error = part["response"].get("error");
                (error.unwrap_or(&part["response"]["output"]), error.is_some())
            }
            Self::ChatCompletions => {
                (&items(&request["messages"]).rfind(|message| message["role"] == "tool")?["content"], false)
            }
            Self::Responses => (items(&request["input"]).rev().find_map(|item| item.get("output"))?, false),
        };
        let blocks =
            || items(content).filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n");
        Some(Seen { text: content.as_str().map_or_else(blocks, String::from), is_error })
    }

    /// The event stream for a turn in which the model makes `call`, or else says that it is done.
    pub fn turn(self, call: Option<Call>) -> String {
        let events = match self {
            Self::Anthropic => anthropic_turn(call),
            Self::Gemini => gemini_turn(call),
            Self::ChatCompletions => chat_turn(call),
            Self::Responses => responses_turn(call),
        };
        let name =
            |event: &Value| event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
        events.iter().map(|event| format!("{}data: {event}\n\n", name(event))).collect()
    }
}

fn anthropic_turn(call: Option<Call>) -> Vec<Value> {
    let id = format!("msg_{}", call.as_ref().map_or("last", |call| call.id));
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let message = json!({ "id": id, "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage });
    let (block, delta, stop_reason) = match call {
        Some(Call { id, tool, input }) => (
            json!({ "type": "tool_use", "id": id, "name": tool, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        None => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": "Done." }),
            "end_turn",
        ),
    };
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]
}

fn gemini_turn(call: Option<Call>) -> Vec<Value> {
    let part = call.map_or(
        json!({ "text": "Done." }),
        |Call { id, tool, input }| json!({ "functionCall": { "id": id, "name": tool, "args": input } }),
    );
    vec![
        json!({ "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }] }),
    ]
}

fn chat_turn(call: Option<Call>) -> Vec<Value> {
    let (delta, finish_reason) = match call {
        Some(Call { id, tool, input }) => {
            let function = json!({ "name": tool, "arguments": input.to_string() });
            (
                json!({ "tool_calls": [{ "index": 0, "id": id, "type": "function", "function": function }] }),
                "tool_calls",
            )
        }
        None => (json!({ "content": "Done." }), "stop"),
    };
    vec![json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": finish_reason }] })]
}

fn responses_turn(call: Option<Call>) -> Vec<Value> {
    let item = match call {
        Some(Call { id, tool, input }) => {
            json!({ "type": "custom_tool_call", "call_id": id, "name": tool, "input": input })
        }
        None => {
            json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": "Done." }] })
        }
    };
    vec![
        json!({ "type": "response.created", "response": { "id": "response" } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": "response" } }),
    ]
}
