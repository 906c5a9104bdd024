//! From the tokens of a page to its title, text and links.

use std::cell::RefCell;

use html5ever::TokenizerResult;
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{BufferQueue, Tag, TagKind, Token, TokenSink, TokenSinkResult, Tokenizer};

use super::markdown::Markdown;

pub struct Page {
    pub title: String,
    pub text: String,
    pub links: Vec<Link>,
}

pub struct Link {
    pub text: String,
    pub href: String,
}

#[derive(Default)]
struct Reader {
    title: String,
    markdown: Markdown,
    links: Vec<Link>,
    place: Place,
    is_in_link: bool,
    /// How many drawings are open. Their titles are not the page's, and their tags can close themselves.
    drawings: usize,
}

/// Where text goes. The next tag ends any place but the body.
#[derive(Default, PartialEq)]
enum Place {
    #[default]
    Body,
    Title,
    Nowhere,
}

struct Sink(RefCell<Reader>);

impl Page {
    pub fn read(html: &str) -> Self {
        let input = BufferQueue::default();
        input.push_back(html.into());
        let tokenizer = Tokenizer::new(Sink(RefCell::default()), Default::default());
        while !matches!(tokenizer.feed(&input), TokenizerResult::Done) {}
        tokenizer.end();
        let Reader { title, markdown, mut links, .. } = tokenizer.sink.0.take();
        links.iter_mut().for_each(|link| link.text = single_spaced(&link.text));
        Self { title: single_spaced(&title), text: markdown.finish(), links }
    }
}

impl TokenSink for Sink {
    type Handle = ();

    fn process_token(&self, token: Token, _line: u64) -> TokenSinkResult<()> {
        let mut reader = self.0.borrow_mut();
        match token {
            Token::CharacterTokens(text) => reader.text(&text),
            Token::TagToken(tag) if tag.kind == TagKind::EndTag => reader.end(&tag.name),
            Token::TagToken(tag) => {
                return reader.start(&tag).map_or(TokenSinkResult::Continue, TokenSinkResult::RawData);
            }
            _ => {}
        }
        TokenSinkResult::Continue
    }
}

impl Reader {
    fn text(&mut self, text: &str) {
        match self.place {
            Place::Title => self.title += text,
            Place::Nowhere => {}
            Place::Body => {
                self.markdown.text(text);
                if let Some(link) = self.links.last_mut().filter(|_| self.is_in_link) {
                    link.text += text;
                }
            }
        }
    }

    /// Returns how to read the element's content, if that is not markup.
    fn start(&mut self, tag: &Tag) -> Option<RawKind> {
        let attribute = |name: &str| {
            tag.attrs
                .iter()
                .find(|attribute| &*attribute.name.local == name)
                .map(|attribute| &*attribute.value)
        };
        let (place, content) = match &*tag.name {
            "script" | "style" | "title" | "iframe" | "textarea" | "svg" if tag.self_closing => return None,
            "script" => (Place::Nowhere, RawKind::ScriptData),
            "style" | "iframe" | "noembed" | "noframes" => (Place::Nowhere, RawKind::Rawtext),
            "title" if self.drawings == 0 && self.title.is_empty() => (Place::Title, RawKind::Rcdata),
            "title" => (Place::Nowhere, RawKind::Rcdata),
            "textarea" => (Place::Body, RawKind::Rcdata),
            name => {
                match name {
                    "svg" => self.drawings += 1,
                    "a" => {
                        let link = attribute("href")
                            .map(|href| Link { text: String::new(), href: href.trim().into() });
                        self.is_in_link = link.is_some();
                        self.links.extend(link);
                    }
                    "img" => {
                        if let Some(description) = attribute("alt").filter(|alt| !alt.trim().is_empty()) {
                            self.text(&format!("![{description}]"));
                        }
                    }
                    _ => self.markdown.start(
                        name,
                        attribute("start").or(attribute("colspan")).and_then(|number| number.parse().ok()),
                    ),
                }
                return None;
            }
        };
        self.place = place;
        Some(content)
    }

    fn end(&mut self, name: &str) {
        self.place = Place::Body;
        match name {
            "svg" => self.drawings = self.drawings.saturating_sub(1),
            "a" => self.is_in_link = false,
            _ => self.markdown.end(name),
        }
    }
}

fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
