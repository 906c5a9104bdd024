//! Judges one word at a time.

pub const HIDDEN: &str = "…";

/// A name with one of these in it is that of a secret.
const SECRET_STEMS: [&str; 10] = [
    "secret",
    "token",
    "passw",
    "passphrase",
    "credential",
    "apikey",
    "authoriz",
    "bearer",
    "cookie",
    "webhook",
];
/// These count only as whole words, since "author" and "keyword" are harmless.
const SECRET_WORDS: [&str; 14] = [
    "key",
    "pass",
    "pwd",
    "pw",
    "pin",
    "otp",
    "auth",
    "login",
    "jwt",
    "sig",
    "signature",
    "session",
    "dsn",
    "identified",
];
/// How well-known services start their keys.
const KEY_PREFIXES: [&str; 12] =
    ["sk-", "sk_", "rk_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xox", "hf_", "AKIA", "eyJ"];
/// A run of letters and digits this long is taken for a key, unless it reads as a word or a number.
const KEY_BYTES: usize = 16;

/// The lower-case words of `repoPath`, `--repo-path` or `REPO_PATH`.
pub fn parts_of_name(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in name.chars() {
        spaced.extend((previous.is_lowercase() && letter.is_uppercase()).then_some(' '));
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
        previous = letter;
    }
    spaced.split_whitespace().map(Into::into).collect()
}

/// Whether what follows this word is likely a secret. A file's name announces nothing.
pub fn names_a_secret(word: &str) -> bool {
    let is_secret = |part: &String| {
        SECRET_WORDS.contains(&part.as_str()) || SECRET_STEMS.iter().any(|stem| part.contains(stem))
    };
    !is_path(word) && parts_of_name(word).iter().any(is_secret)
}

/// A path, or a file name with a short extension.
fn is_path(word: &str) -> bool {
    let is_extension =
        |end: &str| (1..=4).contains(&end.len()) && end.bytes().all(|byte| byte.is_ascii_lowercase());
    !word.starts_with('-')
        && (word.contains('/') || word.rsplit_once('.').is_some_and(|(_, end)| is_extension(end)))
}

/// As much of `word` as is plainly harmless.
pub fn shown(word: &str) -> String {
    if let Some((scheme, rest)) = word.split_once("://").filter(|(scheme, _)| is_plain(scheme)) {
        return format!("{scheme}://{}", after_scheme(rest));
    }
    if let Some((name, _)) = word.split_once('=') {
        return if !name.is_empty() && is_plain(name) { format!("{name}={HIDDEN}") } else { HIDDEN.into() };
    }
    // `user:password@host` and `user/password@host`, but not `user@host` or `node_modules/@scope`.
    if let Some((user, host)) = word.rsplit_once('@')
        && user.contains([':', '/'])
        && !user.ends_with('/')
    {
        return format!("{HIDDEN}@{}", shown(host));
    }
    // Base64 has slashes in it, which must not cut a key into harmless pieces.
    if word.len() >= 2 * KEY_BYTES && word.bytes().filter(u8::is_ascii_uppercase).count() * 3 > word.len() {
        return HIDDEN.into();
    }
    word.split('/')
        .map(|segment| if is_plain(segment) { segment } else { HIDDEN })
        .collect::<Vec<_>>()
        .join("/")
}

/// The host and path of a URL. Its user, query and fragment go.
fn after_scheme(rest: &str) -> String {
    // A password may hold any character, so all up to the last `@` goes, unless that opens a segment of the path.
    let parts = rest.rsplit_once('@').filter(|(user, _)| !user.ends_with('/') || user.contains([':', '@']));
    let (user, rest) = parts.map_or((None, rest), |(user, rest)| (Some(user), rest));
    if user.is_some_and(|user| user.contains(['?', '#'])) {
        return HIDDEN.into();
    }
    let (path, query) = rest.split_once(['?', '#']).map_or((rest, ""), |(path, _)| (path, "?…"));
    let mut announced = false;
    let segments = path.split('/').map(|segment| {
        let hidden = announced && !segment.is_empty() || !is_plain(segment);
        announced |= names_a_secret(segment);
        if hidden { HIDDEN } else { segment }
    });
    format!("{}{}{query}", user.map_or("", |_| "…@"), segments.collect::<Vec<_>>().join("/"))
}

fn is_plain(segment: &str) -> bool {
    // `host:8080` and `module::test`, but not `user:password`.
    let is_port = |(_, end): (&str, &str)| end.len() <= 5 && end.bytes().all(|byte| byte.is_ascii_digit());
    segment.chars().all(|letter| letter.is_alphanumeric() || "_-.,:~*+@%()".contains(letter))
        && segment.replace("::", "").split_once(':').is_none_or(is_port)
        && !looks_like_a_key(segment)
}

fn looks_like_a_key(segment: &str) -> bool {
    let is_random = |run: &str| {
        let digits = run.bytes().filter(u8::is_ascii_digit).count();
        let capitals = run.bytes().filter(u8::is_ascii_uppercase).count();
        run.len() >= KEY_BYTES && digits < run.len() && (digits > 1 || capitals * 4 > run.len())
    };
    let is_uuid = segment.len() == 36 && segment.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    is_uuid
        || KEY_PREFIXES.iter().any(|prefix| segment.starts_with(prefix))
        || segment.split(|letter: char| !letter.is_ascii_alphanumeric()).any(is_random)
}
