//! Turns the layers of policy, the tool's name and the host's name into the limits for one call.

use spill_proto::{OnError, Policy, ToolRule};
use wildmatch::WildMatch;

/// One tool call, as far as policy cares.
#[derive(Debug, Clone, Copy, Default)]
pub struct Call<'a> {
    pub tool: &'a str,
    /// The `clientInfo.name` of the MCP client.
    pub host: Option<&'a str>,
}

impl<'a> Call<'a> {
    pub fn new(tool: &'a str) -> Self {
        Self { tool, host: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    pub skip: bool,
    pub threshold_bytes: usize,
    /// For results with `isError`, which some hosts cut sooner.
    pub error_threshold_bytes: usize,
    /// Set for a host that cuts by lines too.
    pub max_lines: Option<usize>,
    pub preview_bytes: usize,
    /// 0 when images and audio count like any other block.
    pub inline_media_bytes: usize,
    pub on_error: OnError,
}

/// A host that cuts tool results by itself. Each figure is a little under the host's own.
struct HostCap {
    name_prefix: &'static str,
    bytes: usize,
    error_bytes: Option<usize>,
    lines: Option<usize>,
}

const fn cap(name_prefix: &'static str, bytes: usize) -> HostCap {
    HostCap { name_prefix, bytes, error_bytes: None, lines: None }
}

const HOST_CAPS: [HostCap; 10] = [
    cap("cline", 7_900),
    cap("@cline", 7_900),
    cap("visual studio code", 8_000),
    cap("code - oss", 8_000),
    // Its cap for a model that it does not know. We cannot tell which model it runs.
    cap("codex", 9_500),
    cap("github-copilot", 19_000),
    cap("copilot-cli", 19_000),
    cap("gemini-cli", 39_000),
    // 25,000 tokens, at the 1.6 bytes a token that ids and numbers come to.
    HostCap { error_bytes: Some(10_000), ..cap("claude-code", 40_000) },
    HostCap { lines: Some(1_900), ..cap("opencode", 50_000) },
];

fn host_cap(name: &str) -> Option<&'static HostCap> {
    let opens_with =
        |prefix: &str| name.get(..prefix.len()).is_some_and(|head| head.eq_ignore_ascii_case(prefix));
    HOST_CAPS.iter().find(|cap| opens_with(cap.name_prefix))
}

pub(crate) struct Rules {
    policy: Policy,
    globs: Vec<WildMatch>,
}

impl Rules {
    pub fn new(policy: Policy) -> Self {
        Self { globs: policy.tools.iter().map(|rule| WildMatch::new(&rule.glob)).collect(), policy }
    }

    pub fn limits(&self, call: Call) -> Limits {
        let policy = &self.policy;
        let set_threshold = self.for_tool(call.tool, |rule| rule.threshold_bytes).or(policy.threshold_bytes);
        let host = call.host.filter(|_| set_threshold.is_none()).and_then(host_cap);
        let threshold_bytes = set_threshold
            .or(host.map(|host| host.bytes))
            .unwrap_or(Policy::DEFAULT_THRESHOLD_BYTES)
            .max(Policy::MIN_THRESHOLD_BYTES);
        let preview_bytes = self.for_tool(call.tool, |rule| rule.preview_bytes).or(policy.preview_bytes);
        Limits {
            skip: self.for_tool(call.tool, |rule| rule.skip).unwrap_or(false),
            threshold_bytes,
            error_threshold_bytes: host.and_then(|host| host.error_bytes).unwrap_or(threshold_bytes),
            max_lines: host.and_then(|host| host.lines),
            preview_bytes: preview_bytes.unwrap_or(Policy::DEFAULT_PREVIEW_BYTES),
            inline_media_bytes: match policy.spill_media {
                Some(true) => 0,
                _ => policy.max_inline_media_bytes.unwrap_or(Policy::DEFAULT_MAX_INLINE_MEDIA_BYTES),
            },
            on_error: policy.on_error.unwrap_or_default(),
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

    #[test]
    fn a_hosts_cap_applies_only_while_no_threshold_is_set() {
        let call = Call { tool: "read", host: Some("Visual Studio Code - Insiders") };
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
        let diff = rules.limits(Call::new("git_diff"));
        assert_eq!((diff.preview_bytes, diff.threshold_bytes, diff.skip), (100, 4096, false));
        assert!(rules.limits(Call::new("git_log")).skip);
        assert_eq!(rules.limits(Call::new("other")).threshold_bytes, 65536);
    }
}
