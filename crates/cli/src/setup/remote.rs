//! Turns a Streamable HTTP server into a `spill wrap` that fronts it, and back.
//!
//! The URL and the header values become environment variables. Any of them may be or expand to a secret, and other
//! users can read a command line.

use super::document::{Edit, Server};
use super::plan::{Reason, identifier};
use super::program::Wrapper;
use crate::clients::Client;

/// The flags of `spill wrap` that say what the plain entry said.
pub const FLAGS: [&str; 5] = ["--url", "--url-env", "--header-env", "--header-env-if-set", "--bearer-env"];

/// The keys that hold a URL, each with its variable, by which an undo finds the key again. Gemini CLI has both.
const URL_KEYS: [(&str, &str); 2] = [("httpUrl", "SPILL_HTTP_URL"), ("url", "SPILL_URL")];
const SIGN_IN_KEYS: [&str; 6] =
    ["oauth", "auth", "authProviderType", "oauth_resource", "scopes", "targetAudience"];
const CREDENTIAL_WORDS: [&str; 4] = ["authorization", "key", "token", "secret"];
/// What Codex itself heeds to reach a server. It hands a command only the variables that `env_vars` names.
const NETWORK_VARIABLES: [&str; 10] = [
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
    "NO_PROXY",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];

pub fn url(server: &Server) -> Option<&str> {
    URL_KEYS.iter().find_map(|(key, _)| server.text(key))
}

/// The URL without its query and any last slash.
fn endpoint(url: &str) -> &str {
    url.split(['?', '#']).next().unwrap_or(url).trim_end_matches('/')
}

fn headers_key(client: &Client) -> &'static str {
    if client.is_codex() { "http_headers" } else { "headers" }
}

/// What only the user can know about a remote server.
pub fn doubt(server: &Server, client: &Client) -> Option<Reason> {
    let url = url(server)?;
    let headers = [headers_key(client), "env_http_headers"].map(|key| server.pairs(key).unwrap_or_default());
    let is_credential =
        |header: &str| CREDENTIAL_WORDS.iter().any(|word| header.to_ascii_lowercase().contains(word));
    if !server.has("bearer_token_env_var") && !headers.concat().iter().any(|(name, _)| is_credential(name)) {
        return Some("it sends no key, so it may sign in with OAuth".into());
    }
    let may_be_sse = (client.falls_back_to_sse)(server) && !endpoint(url).ends_with("/mcp");
    may_be_sse.then(|| "it may use the old SSE transport, to which the client falls back".into())
}

/// `opening` is spill and the flags that any wrapped server has.
pub fn wrap(server: &Server, client: &Client, opening: &[&str]) -> Result<Vec<Edit>, Reason> {
    let (url_key, url_variable, url) = streamable_url(server, client)?;
    let headers_key = headers_key(client);
    let headers = server.pairs(headers_key).ok_or("its headers are not all strings")?;
    let passed = server.pairs("env_http_headers").ok_or("its headers are not all strings")?;
    if server.entry.keys().any(|key| key.to_ascii_lowercase().ends_with("helper")) {
        return Err("the client runs a helper to make its headers".into());
    }
    if let Some(key) =
        ["command", "args", "env", "env_vars"].iter().find(|key| server.entry.contains_key(**key))
    {
        return Err(format!("it has both a URL and `{key}`"));
    }

    let mut arguments: Vec<String> = opening[1..].iter().map(|&word| word.into()).collect();
    arguments.extend(["--url-env".into(), url_variable.into()]);
    let mut edits = vec![Edit::rename(url_key, "command"), Edit::set("command", opening[0])];
    for (header, _) in &headers {
        let variable = format!("SPILL_HEADER_{}", identifier(header).to_ascii_uppercase());
        if arguments.iter().any(|word| word.ends_with(&format!("={variable}"))) {
            return Err(format!("it has two headers named like `{header}`"));
        }
        arguments.extend(["--header-env".into(), format!("{header}={variable}")]);
        edits.push(Edit::rename(header, &variable).within(&[headers_key]));
    }
    if server.entry.contains_key(headers_key) {
        edits.push(Edit::rename(headers_key, "env"));
    }
    edits.push(Edit::set(url_variable, url).within(&["env"]));

    let mut variables = Vec::new();
    for (header, variable) in passed {
        arguments.extend(["--header-env-if-set".into(), format!("{header}={variable}")]);
        variables.push(variable);
    }
    if let Some(variable) = server.text("bearer_token_env_var") {
        arguments.extend(["--bearer-env".into(), variable.into()]);
        variables.push(variable);
    }
    edits.push(Edit::splice("args", 0..0, arguments));
    if client.is_codex() {
        let mut replaced =
            ["bearer_token_env_var", "env_http_headers"].into_iter().filter(|key| server.has(key));
        edits.extend(replaced.next().map(|first| Edit::rename(first, "env_vars")));
        edits.extend(replaced.map(Edit::remove));
        edits.push(Edit::set("env_vars", [&variables[..], &NETWORK_VARIABLES].concat()));
    }
    if server.has("type") {
        edits.push(Edit::set("type", "stdio"));
    }
    Ok(edits)
}

/// The key that holds the URL, the variable that will, and the URL.
fn streamable_url<'a>(
    server: &'a Server,
    client: &Client,
) -> Result<(&'static str, &'static str, &'a str), Reason> {
    let sse = "it uses the old SSE transport, and spill fronts only stdio and Streamable HTTP";
    let mut urls = URL_KEYS.iter().filter_map(|&(key, variable)| Some((key, variable, server.text(key)?)));
    let (key, variable, url) = urls.next().ok_or("it has neither a command nor a URL")?;
    match server.text("type").unwrap_or("http") {
        _ if SIGN_IN_KEYS.iter().any(|key| server.has(key)) => {
            Err("it signs in with OAuth, which only the client can do".into())
        }
        "remote" => Err("it is remote, and opencode may sign in to it or fall back to SSE".into()),
        "sse" => Err(sse.into()),
        kind if !["http", "streamable-http"].contains(&kind) => Err(format!("its type is `{kind}`")),
        _ if endpoint(url).ends_with("/sse") => Err(sse.into()),
        _ if urls.next().is_some() => Err("it has two URLs".into()),
        _ if key == "httpUrl" && !client.is_gemini() => {
            Err("`httpUrl` is for Gemini CLI; add --client gemini".into())
        }
        _ if !url.starts_with("http") && !url.starts_with('$') => Err("its URL is not http or https".into()),
        _ => Ok((key, variable, url)),
    }
}

/// The edits that make the entry a remote one again.
pub fn unwrap(server: &Server, wrapper: &Wrapper, client: &Client) -> Result<Vec<Edit>, Reason> {
    let by_hand = "it was wrapped by hand, in a way that a plain entry cannot express";
    let mut env = server.pairs("env").filter(|_| server.text("command").is_some()).ok_or(by_hand)?;
    let mut take = |variable: &str| Some(env.remove(env.iter().position(|&(name, _)| name == variable)?).1);
    let url_variable = wrapper.value("--url-env");
    let url = url_variable.map_or(wrapper.value("--url"), &mut take).ok_or(by_hand)?;
    let usual_key = if client.is_gemini() && !server.has("type") { "httpUrl" } else { "url" };
    let url_key = URL_KEYS
        .iter()
        .find(|(_, variable)| Some(*variable) == url_variable)
        .map_or(usual_key, |(key, _)| key);
    let mut edits = vec![Edit::remove("args"), Edit::set("command", url), Edit::rename("command", url_key)];

    let mut headers = Vec::new();
    let mut passed = serde_json::Map::new();
    for pair in [wrapper.values("--header-env"), wrapper.values("--header-env-if-set")].concat() {
        let (header, variable) = pair.split_once('=').ok_or(by_hand)?;
        match take(variable) {
            Some(_) => headers.push(Edit::rename(variable, header).within(&["env"])),
            None => drop(passed.insert(header.into(), variable.into())),
        }
    }
    let mut restored =
        Vec::from_iter(wrapper.value("--bearer-env").map(|name| ("bearer_token_env_var", name.into())));
    restored.extend((!passed.is_empty()).then(|| ("env_http_headers", serde_json::Value::from(passed))));
    let lost = !env.is_empty() || wrapper.value("--header-file").is_some();
    if lost || (!restored.is_empty() && !client.is_codex()) {
        return Err(by_hand.into());
    }
    if !headers.is_empty() {
        edits.extend(url_variable.map(|variable| Edit::remove(variable).within(&["env"])));
        edits.extend(headers);
        edits.push(Edit::rename("env", headers_key(client)));
    } else if server.has("env") {
        edits.push(Edit::remove("env"));
    }
    if server.has("env_vars") {
        edits.push(
            restored.first().map_or(Edit::remove("env_vars"), |(key, _)| Edit::rename("env_vars", key)),
        );
    }
    edits.extend(restored.into_iter().map(|(key, value)| Edit::set(key, value)));
    if server.has("type") {
        edits.push(Edit::set("type", "http"));
    }
    Ok(edits)
}
