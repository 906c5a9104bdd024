//! Turns the layers of policy, the tool's name and the host's name into the limits for one call.

use spill_proto::{OnError, Policy, ToolRule};
use wildmatch::WildMatch;

use crate::ToolCall;
use crate::host::Host;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// The result passes whatever its size: its tool is skipped, or it goes to a script.
    pub skip: bool,
    /// The tool may declare an `outputSchema`, since its client gets whole results or does without them.
    pub keeps_output_schema: bool,
    pub threshold_bytes: usize,
    /// A flag or a config file set the threshold.
    pub threshold_is_set: bool,
    /// For results with `isError`, which some hosts cut sooner.
    pub error_threshold_bytes: usize,
    /// Set for a host that cuts by lines too.
    pub max_lines: Option<usize>,
    pub preview_bytes: usize,
    /// 0 when images and audio count like any other block.
    pub inline_media_bytes: usize,
    pub on_error: OnError,
}

impl Limits {
    pub fn threshold_for(&self, failed: bool) -> usize {
        if failed { self.error_threshold_bytes } else { self.threshold_bytes }
    }
}

pub(crate) struct Rules {
    policy: Policy,
    globs: Vec<WildMatch>,
}

impl Rules {
    pub fn new(policy: Policy) -> Self {
        Self { globs: policy.tools.iter().map(|rule| WildMatch::new(&rule.glob)).collect(), policy }
    }

    pub fn limits(&self, call: ToolCall) -> Limits {
        let policy = &self.policy;
        let host = call.host.and_then(Host::named);
        let own_cap = host.and_then(|host| host.cap);
        let set_threshold = self.for_tool(call.tool, |rule| rule.threshold_bytes).or(policy.threshold_bytes);
        let cap = own_cap.filter(|_| set_threshold.is_none());
        let room = host.zip(call.room).and_then(|(host, asked)| host.room_granted(asked));
        let threshold_bytes = set_threshold
            .or(cap.map(|cap| cap.bytes.max(room.unwrap_or(0))))
            .unwrap_or(Policy::DEFAULT_THRESHOLD_BYTES)
            .max(Policy::MIN_THRESHOLD_BYTES);
        let preview_bytes = self.for_tool(call.tool, |rule| rule.preview_bytes).or(policy.preview_bytes);
        let is_skipped = self.for_tool(call.tool, |rule| rule.skip).unwrap_or(false);
        Limits {
            skip: is_skipped || host.is_some_and(|host| host.calls_from_script(call)),
            keeps_output_schema: is_skipped || host.is_some_and(Host::runs_scripts),
            threshold_bytes,
            threshold_is_set: set_threshold.is_some(),
            error_threshold_bytes: cap.map_or(threshold_bytes, |cap| cap.error_bytes),
            // No threshold in bytes keeps a result under a cap on lines.
            max_lines: own_cap.and_then(|cap| cap.lines),
            preview_bytes: preview_bytes.unwrap_or(Policy::DEFAULT_PREVIEW_BYTES),
            inline_media_bytes: match policy.spill_media {
                Some(true) => 0,
                _ => policy.max_inline_media_bytes.unwrap_or(Policy::DEFAULT_MAX_INLINE_MEDIA_BYTES),
            },
            // A client that shortens large results itself is no worse off with the whole one than without us.
            on_error: policy.on_error.unwrap_or(if own_cap.is_some() {
                OnError::Warn
            } else {
                OnError::Deny
            }),
        }
    }

    fn for_tool<T>(&self, tool: &str, key: impl Fn(&ToolRule) -> Option<T>) -> Option<T> {
        let mut rules = self.policy.tools.iter().zip(&self.globs);
        rules.find_map(|(rule, glob)| key(rule).filter(|_| glob.matches(tool)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Call;

    #[test]
    fn a_hosts_cap_applies_only_while_no_threshold_is_set() {
        let call = ToolCall { host: Some("Visual Studio Code - Insiders"), ..ToolCall::default() };
        assert_eq!(Rules::new(Policy::default()).limits(call).threshold_bytes, 8_000);
        let set = Policy { threshold_bytes: Some(30_000), ..Policy::default() };
        assert_eq!(Rules::new(set).limits(call).threshold_bytes, 30_000);
    }

    #[test]
    fn each_key_comes_from_the_first_matching_rule_that_sets_it() {
        let rule = |glob: &str| ToolRule { glob: glob.into(), ..ToolRule::default() };
        let tools = vec![
            ToolRule { preview_bytes: Some(100), skip: Some(false), ..rule("git_diff") },
            ToolRule {
                preview_bytes: Some(200),
                threshold_bytes: Some(4096),
                skip: Some(true),
                ..rule("git_*")
            },
        ];
        let rules = Rules::new(Policy { tools, ..Policy::default() });
        let diff = rules.limits(Call::new("git_diff").into());
        assert_eq!((diff.preview_bytes, diff.threshold_bytes, diff.skip), (100, 4096, false));
        assert!(rules.limits(Call::new("git_log").into()).skip);
        assert_eq!(rules.limits(Call::new("other").into()).threshold_bytes, 65536);
    }
}
