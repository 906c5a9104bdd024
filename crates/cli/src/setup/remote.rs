//! Turns a Streamable HTTP server into `spill wrap --url`, and back.
//!
//! Header values become environment variables: clients expand their placeholders there as they do in
//! headers, and other users cannot read them as they can a command line.

use super::clients::Client;
use super::document::{Edit, Server};
use super::plan::{Change, Planner, Reason, command_line, flag_values, identifier};

const SIGN_IN_KEYS: [&str; 6] =
    ["oauth", "auth", "authProviderType", "oauth_resource", "scopes", "targetAudience"];
const CREDENTIAL_WORDS: [&str; 4] = ["authorization", "key", "token", "secret"];

fn headers_key(client: Client) -> &'static str {
    if client == Client::Codex { "http_headers" } else { "headers" }
}

pub fn wrap(server: &Server, planner: &Planner, mut words: Vec<String>) -> Result<Change, Reason> {
    let (url_key, url) = streamable_url(server, planner.client)?;
    let headers_key = headers_key(planner.client);
    let headers = server.pairs(headers_key).ok_or("its headers are not all strings")?;
    let passed = server.pairs("env_http_headers").ok_or("its headers are not all strings")?;
    let bearer = server.text("bearer_token_env_var");
    if SIGN_IN_KEYS.iter().any(|key| server.has(key)) {
        return Err("it signs in with OAuth, which only the client can do".into());
    }
    if server.entry.keys().any(|key| key.to_ascii_lowercase().ends_with("helper")) {
        return Err("the client runs a helper to make its headers".into());
    }
    if let Some(key) =
        ["command", "args", "env", "env_vars"].iter().find(|key| server.entry.contains_key(**key))
    {
        return Err(format!("it has both a URL and `{key}`"));
    }
    if !planner.also.iter().any(|name| name == server.name()) {
        let advice = format!("if not, add {}", command_line("--also", [server.name()]));
        if bearer.is_none() && !headers.iter().chain(&passed).any(|(name, _)| is_credential(name)) {
            return Err(format!("it sends no key, so it may sign in with OAuth; {advice}"));
        }
        if url.contains(['?', '@']) {
            return Err(format!("its URL may hold a secret, which `ps` would show to other users; {advice}"));
        }
    }

    words.extend(["--url".into(), url.into()]);
    let mut edits = vec![Edit::rename(url_key, "command"), Edit::set("command", planner.spill)];
    for (header, _) in &headers {
        let variable = format!("SPILL_HEADER_{}", identifier(header).to_ascii_uppercase());
        if words.iter().any(|word| word.ends_with(&format!("={variable}"))) {
            return Err(format!("it has two headers named like `{header}`"));
        }
        words.extend(["--header-env".into(), format!("{header}={variable}")]);
        edits.push(Edit::Rename { within: Some(headers_key), from: header.to_string(), to: variable });
    }
    if server.has(headers_key) {
        edits.push(Edit::rename(headers_key, "env"));
    }
    let mut variables = Vec::new();
    for (header, variable) in passed {
        words.extend(["--header-env".into(), format!("{header}={variable}")]);
        variables.push(variable);
    }
    if let Some(variable) = bearer {
        words.extend(["--bearer-env".into(), variable.into()]);
        variables.push(variable);
    }
    let after = command_line(planner.spill, &words);
    edits.push(Edit::Splice("args", 0..0, words));
    // Codex hands a command only the variables that `env_vars` names.
    let mut replaced = ["bearer_token_env_var", "env_http_headers"].into_iter().filter(|key| server.has(key));
    if let Some(first) = replaced.next() {
        edits.extend([Edit::rename(first, "env_vars"), Edit::set("env_vars", variables)]);
        edits.extend(replaced.map(Edit::Remove));
    }
    if server.has("type") {
        edits.push(Edit::set("type", "stdio"));
    }
    Ok(Change { before: url.into(), after, edits })
}

/// The key that holds the URL, and the URL.
fn streamable_url(server: &Server, client: Client) -> Result<(&'static str, &str), Reason> {
    let key = url_key(server, client);
    let kind = server.text("type").unwrap_or("http");
    let sse = "it uses the old SSE transport, and spill fronts only stdio and Streamable HTTP";
    match server.text(key) {
        _ if kind == "sse" => Err(sse.into()),
        _ if !["http", "streamable-http"].contains(&kind) => Err(format!("its type is `{kind}`")),
        Some(url) if url.trim_end_matches('/').ends_with("/sse") => Err(sse.into()),
        Some(url) if url.starts_with("http") || url.starts_with('$') => Ok((key, url)),
        Some(_) => Err("its URL is not http or https".into()),
        None if server.has("url") => Err(sse.into()),
        None if server.has("httpUrl") => Err("`httpUrl` is for Gemini CLI; add --client gemini".into()),
        None => Err("it has neither a command nor a URL".into()),
    }
}

fn url_key(server: &Server, client: Client) -> &'static str {
    if client == Client::Gemini && !server.has("type") { "httpUrl" } else { "url" }
}

fn is_credential(header: &str) -> bool {
    CREDENTIAL_WORDS.iter().any(|word| header.to_ascii_lowercase().contains(word))
}

/// Gives the URL, and the edits that make the entry a remote one again.
pub fn unwrap(server: &Server, words: &[&str], client: Client) -> Result<(String, Vec<Edit>), Reason> {
    let by_hand = "it was wrapped by hand, in a way that a plain entry cannot express";
    let url = flag_values(words, "--url").pop().ok_or(by_hand)?;
    let mut env = server.pairs("env").ok_or(by_hand)?;
    let mut edits = vec![
        Edit::Remove("args"),
        Edit::set("command", url),
        Edit::rename("command", url_key(server, client)),
    ];
    let mut passed = serde_json::Map::new();
    for pair in flag_values(words, "--header-env") {
        let (header, variable) = pair.split_once('=').ok_or(by_hand)?;
        match env.iter().position(|&(name, _)| name == variable) {
            Some(index) => {
                env.remove(index);
                edits.push(Edit::Rename { within: Some("env"), from: variable.into(), to: header.into() });
            }
            None => drop(passed.insert(header.into(), variable.into())),
        }
    }
    let bearer = flag_values(words, "--bearer-env").pop();
    let mut restored = Vec::from_iter(bearer.map(|variable| ("bearer_token_env_var", variable.into())));
    restored.extend((!passed.is_empty()).then(|| ("env_http_headers", passed.into())));
    let lost = !env.is_empty() || !flag_values(words, "--header-file").is_empty();
    if lost || (!restored.is_empty() && client != Client::Codex) {
        return Err(by_hand.into());
    }
    if server.has("env") {
        edits.push(Edit::rename("env", headers_key(client)));
    }
    if server.has("env_vars") {
        edits.push(
            restored.first().map_or(Edit::Remove("env_vars"), |(key, _)| Edit::rename("env_vars", key)),
        );
    }
    edits.extend(restored.into_iter().map(|(key, value)| Edit::Set(key, value)));
    if server.has("type") {
        edits.push(Edit::set("type", "http"));
    }
    Ok((url.into(), edits))
}
