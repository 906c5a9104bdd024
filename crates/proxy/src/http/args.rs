use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use clap::ArgGroup;
use reqwest::Url;

#[derive(clap::Args)]
#[command(next_help_heading = "HTTP", group = ArgGroup::new("remote").conflicts_with("command"))]
pub struct HttpArgs {
    /// Front this Streamable HTTP server instead of a command
    #[arg(long, value_name = "URL", group = "remote", value_parser = http_url)]
    url: Option<Url>,
    /// As --url, with the URL from an environment variable, for one that holds a secret
    #[arg(long, value_name = "VARIABLE", group = "remote")]
    url_env: Option<String>,
    /// Send the server a header, with its value from an environment variable
    #[arg(long, value_name = "HEADER=VARIABLE", requires = "remote", conflicts_with = "command", value_parser = header_and_variable)]
    header_env: Vec<(HeaderName, String)>,
    /// As --header-env, but leave the header out if the variable is unset or blank
    #[arg(long, value_name = "HEADER=VARIABLE", requires = "remote", conflicts_with = "command", value_parser = header_and_variable)]
    header_env_if_set: Vec<(HeaderName, String)>,
    /// Send the server the bearer token in this environment variable
    #[arg(long, value_name = "VARIABLE", requires = "remote", conflicts_with = "command")]
    bearer_env: Option<String>,
    /// Send the server the "Name: value" lines in this file as headers
    #[arg(long, value_name = "FILE", requires = "remote", conflicts_with = "command")]
    header_file: Vec<PathBuf>,
    /// Serve Streamable HTTP instead of stdio, on a loopback port or on IP:PORT
    #[arg(long, value_name = "ADDR", value_parser = listen_address)]
    pub listen: Option<SocketAddr>,
    /// Admit only the bearer tokens in this file, one a line. Each sees only its own results
    #[arg(long, value_name = "FILE", requires = "listen")]
    pub token_file: Vec<PathBuf>,
    /// Accept requests for this host name, besides localhost and IP addresses
    #[arg(long, value_name = "NAME", requires = "listen")]
    pub allow_host: Vec<String>,
    /// Let pages at this origin use the server from a browser
    #[arg(long, value_name = "ORIGIN", requires = "listen", value_parser = origin)]
    pub allow_origin: Vec<HeaderValue>,
}

impl HttpArgs {
    pub fn is_used(&self) -> bool {
        self.is_remote() || self.listen.is_some()
    }

    fn is_remote(&self) -> bool {
        self.url.is_some() || self.url_env.is_some()
    }

    /// The remote server's, if there is one.
    pub fn url(&self) -> anyhow::Result<Option<Url>> {
        let Some(name) = &self.url_env else { return Ok(self.url.clone()) };
        let url = http_url(variable(name)?.trim());
        url.map(Some).map_err(|problem| anyhow!("in the variable {name}: {problem}"))
    }

    /// Whoever reaches the port could otherwise use the server's command, or our credentials for it.
    pub fn lacks_a_token(&self) -> bool {
        let lends_credentials = self.bearer_env.is_some()
            || self.url_env.is_some()
            || !self.header_env.is_empty()
            || !self.header_env_if_set.is_empty()
            || !self.header_file.is_empty()
            || self.url.as_ref().is_some_and(|url| !url.username().is_empty());
        self.listen.is_some() && self.token_file.is_empty() && (!self.is_remote() || lends_credentials)
    }

    /// No error here shows a value, since each may be a secret.
    pub fn upstream_headers(&self) -> anyhow::Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        let mut add = |name: HeaderName, value: &str| {
            let mut value = HeaderValue::from_str(value.trim())
                .with_context(|| format!("cannot send the header {name}"))?;
            value.set_sensitive(true);
            headers.append(name, value);
            anyhow::Ok(())
        };
        for (header, name) in &self.header_env {
            add(header.clone(), &variable(name)?)?;
        }
        for (header, name) in &self.header_env_if_set {
            if let Some(value) = variable(name).ok().filter(|value| !value.trim().is_empty()) {
                add(header.clone(), &value)?;
            }
        }
        if let Some(name) = &self.bearer_env {
            add(AUTHORIZATION, &format!("Bearer {}", variable(name)?.trim()))?;
        }
        for file in &self.header_file {
            for (number, line) in secret_lines(file)? {
                let header =
                    line.split_once(':').and_then(|(name, value)| Some((name.trim().parse().ok()?, value)));
                let (name, value) = header
                    .with_context(|| format!("{}:{number}: expected \"Name: value\"", file.display()))?;
                add(name, value)?;
            }
        }
        Ok(headers)
    }
}

fn variable(name: &str) -> anyhow::Result<String> {
    std::env::var(name).map_err(|_| anyhow!("the variable {name} is not set"))
}

/// The lines of a file with their numbers, but for empty ones and `#` comments.
pub fn secret_lines(file: &Path) -> anyhow::Result<Vec<(usize, String)>> {
    let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    Ok(lines
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
        .map(|(number, line)| (number, line.into()))
        .collect())
}

fn http_url(text: &str) -> Result<Url, &'static str> {
    Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("expected an http:// or https:// URL")
}

fn header_and_variable(text: &str) -> Result<(HeaderName, String), &'static str> {
    let parsed =
        text.split_once('=').and_then(|(header, variable)| Some((header.parse().ok()?, variable.into())));
    parsed.ok_or("expected a header's name, \"=\", and a variable's name")
}

/// As a browser sends it.
fn origin(text: &str) -> Result<HeaderValue, &'static str> {
    let origin = text.trim_end_matches('/').to_ascii_lowercase();
    let is_one = origin.contains("://") || origin == "null";
    origin.parse().ok().filter(|_| is_one).ok_or("expected an origin, such as https://app.example")
}

fn listen_address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost").unwrap_or(text).trim_start_matches(':');
    let on_loopback = |_| port.parse().map(|port| SocketAddr::from(([127, 0, 0, 1], port)));
    text.parse().or_else(on_loopback).map_err(|_| "expected a port, or IP:PORT")
}
