//! `spill wrap -- mcp-remote URL`, against a server that signs in with OAuth.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use serde_json::{Value, json};

use crate::scene::isolated;
use crate::servers::{LINES, NEEDLE, over_http};
use crate::support::{McpClient, SPILL, id_of, log};
use crate::{json_response, serve};

const CODE: &str = "code-for-one-token";
const TOKEN: &str = "token-for-the-tools";

/// A server with its own authorization server, whose user consents at once.
fn routes(url: &str, sign_ins: Arc<AtomicUsize>) -> Router {
    let resource = json!({ "resource": format!("{url}/mcp"), "authorization_servers": [url] });
    let authorization = json!({
        "issuer": url,
        "authorization_endpoint": format!("{url}/authorize"),
        "token_endpoint": format!("{url}/token"),
        "registration_endpoint": format!("{url}/register"),
        "response_types_supported": ["code"],
        "code_challenge_methods_supported": ["S256"],
    });
    let challenge = format!(r#"Bearer resource_metadata="{url}/.well-known/oauth-protected-resource""#);
    let mcp = async move |headers: HeaderMap, body: String| match headers.get("authorization") {
        Some(given) if *given == format!("Bearer {TOKEN}") => over_http(&body),
        _ => (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]).into_response(),
    };
    let authorize = async move |uri: Uri| {
        sign_ins.fetch_add(1, Ordering::Relaxed);
        consent(&uri)
    };
    Router::new()
        .route("/.well-known/oauth-protected-resource", get(async move || json_response(&resource)))
        .route("/.well-known/oauth-authorization-server", get(async move || json_response(&authorization)))
        .route("/register", post(register))
        .route("/authorize", get(authorize))
        .route("/token", post(token))
        .route("/mcp", post(mcp))
}

async fn register(body: String) -> Response {
    let mut client: Value = serde_json::from_str(&body).unwrap();
    client["client_id"] = "the-client".into();
    (StatusCode::CREATED, json_response(&client)).into_response()
}

fn consent(uri: &Uri) -> Redirect {
    let parameter = |name: &str| {
        let value =
            uri.query().unwrap().split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        value.unwrap().to_owned()
    };
    let back = parameter("redirect_uri").replace("%3A", ":").replace("%2F", "/");
    Redirect::to(&format!("{back}?code={CODE}&state={}", parameter("state")))
}

async fn token(form: String) -> Response {
    match form.contains(CODE) && form.contains("code_verifier=") {
        true => json_response(&json!({ "access_token": TOKEN, "token_type": "Bearer", "expires_in": 3600 })),
        false => StatusCode::BAD_REQUEST.into_response(),
    }
}

#[test]
fn mcp_remote_signs_in_once_and_its_results_spill() {
    isolated(|scene| {
        let sign_ins = Arc::new(AtomicUsize::new(0));
        let url = serve(|url| routes(url, sign_ins.clone())) + "/mcp";
        scene.script(
            "browser",
            r#"curl --silent --location --retry 30 --retry-connrefused --retry-delay 1 "$1""#,
        );
        for _session in 0..2 {
            let mut wrap = scene.command(SPILL);
            wrap.args(["wrap", "--"]).arg(scene.program("mcp-remote")).arg(&url);
            wrap.env("BROWSER", scene.project.join("browser"));
            let mut client = McpClient::connect(wrap);
            let id = id_of(&client.call("log", json!({})));
            let (_, found) = client.explore(json!({ "id": id, "op": "grep", "pattern": "7F3A" }));
            assert!(found.contains(NEEDLE) && scene.home.cat(&id) == log(LINES, Some(NEEDLE)).as_bytes());
        }
        assert_eq!(sign_ins.load(Ordering::Relaxed), 1);
    });
}
