//! The elements of a document, in one list. Only when all are read is it known which names repeat.

use std::collections::HashMap;
use std::ops::Range;

use foldhash::fast::RandomState;
use quick_xml::Reader;
use quick_xml::errors::{Error, IllFormedError};
use quick_xml::events::{BytesStart, Event};

use super::entities::Entities;
use crate::kinds::convert::{self, MAX_DEPTH, MAX_REMARK, Source};
use crate::views::{MAX_JSON, Misfit, Note};

#[derive(Default)]
pub struct Document {
    /// In the order in which they start.
    pub elements: Vec<Element>,
    pub names: Vec<Name>,
    /// The attributes and texts, as JSON.
    pub pieces: Vec<u8>,
    pub notes: Vec<Note>,
}

/// [`MAX_JSON`] keeps the numbers small.
pub struct Element {
    pub name: u32,
    /// The place of the first element after all that are inside this one.
    pub end: u32,
    /// Members, each with a comma.
    pub attributes: Range<u32>,
    /// A string, or nothing.
    pub text: Range<u32>,
}

pub struct Name {
    /// With its quotes and colon.
    pub key: Vec<u8>,
    /// Some element has two children of this name.
    pub repeats: bool,
}

struct Builder<'a> {
    source: &'a Source<'a>,
    document: Document,
    names: HashMap<String, u32, RandomState>,
    /// For each name, the last element that was found to have a child of it.
    last_parents: Vec<usize>,
    entities: Entities,
    /// Each open element, and where its text starts in `text`.
    open: Vec<(usize, usize)>,
    text: String,
    mixed: usize,
}

impl Document {
    pub fn read(source: &Source) -> Result<Self, Misfit> {
        let mut builder = Builder {
            source,
            document: Self::default(),
            names: HashMap::default(),
            last_parents: Vec::new(),
            entities: Entities::new(source.allowance()),
            open: Vec::new(),
            text: String::new(),
            mixed: 0,
        };
        let rest = builder.read()?;
        if let Some(&(unclosed, _)) = builder.open.last().filter(|_| !source.is_cut) {
            let key = &builder.document.names[builder.document.elements[unclosed].name as usize].key;
            let name = spill_json::lossy(&key[..key.len() - 1]);
            return Err(source.fault(source.text.len(), &format!("the element {name} is not closed")));
        }
        while !builder.open.is_empty() {
            builder.close();
        }
        if builder.document.elements.is_empty() && !source.is_cut || rest.len() > MAX_REMARK {
            return Err(source.fault(source.text.len() - rest.len(), "expected an element"));
        }
        let notes = [
            convert::remark("skipped_end", rest.as_bytes()),
            convert::counted("unresolved_entities", builder.entities.unresolved()),
            convert::counted("mixed_elements", builder.mixed),
        ];
        Ok(Self { notes: notes.into_iter().flatten().collect(), ..builder.document })
    }

    /// The places of the elements at the top of this range of them.
    pub fn siblings(&self, within: Range<usize>) -> impl Iterator<Item = usize> {
        let next = |&place: &usize| self.elements.get(place).map(|element| element.end as usize);
        std::iter::successors(Some(within.start), next).take_while(move |&place| place < within.end)
    }

    pub fn children(&self, parent: usize) -> impl Iterator<Item = usize> {
        self.siblings(parent + 1..self.elements[parent].end as usize)
    }
}

impl<'a> Builder<'a> {
    /// Returns the text that follows the elements.
    fn read(&mut self) -> Result<&'a str, Misfit> {
        let source = self.source;
        let mut reader = Reader::from_str(&source.text);
        loop {
            let start = reader.buffer_position() as usize;
            let rest = source.text.get(start..).unwrap_or_default();
            if self.open.is_empty() && !rest.trim_start().starts_with('<') {
                return Ok(rest.trim_start());
            }
            match reader.read_event() {
                Ok(Event::Start(tag)) => self.open(&tag, start)?,
                Ok(Event::Empty(tag)) => {
                    self.open(&tag, start)?;
                    self.close();
                }
                Ok(Event::End(_)) => self.close(),
                Ok(Event::Text(text)) if self.open.is_empty() || self.is_leading_space(&text) => {}
                Ok(Event::Text(text)) => self.text += &text.xml10_content(),
                Ok(Event::CData(text)) if !self.open.is_empty() => self.text += &text.xml10_content(),
                Ok(Event::CData(_)) => return Ok(rest),
                Ok(Event::GeneralRef(name)) => {
                    self.entities.expand(&rest[..name.len() + "&;".len()], &mut self.text)?
                }
                Ok(Event::DocType(doctype)) => self.entities.declare(&doctype),
                Ok(Event::Comment(_) | Event::Decl(_) | Event::PI(_)) => {}
                Ok(Event::Eof) => return Ok(""),
                Err(Error::Syntax(_)) if source.is_cut => return Ok(""),
                Err(Error::IllFormed(IllFormedError::UnclosedReference))
                    if source.is_cut && !rest.contains('<') =>
                {
                    return Ok("");
                }
                Err(error) => return Err(source.fault(reader.error_position() as usize, &error.to_string())),
            }
        }
    }

    fn is_leading_space(&self, text: &str) -> bool {
        self.open.last().is_some_and(|&(_, start)| start == self.text.len()) && text.trim_ascii().is_empty()
    }

    fn open(&mut self, tag: &BytesStart, at: usize) -> Result<(), Misfit> {
        if self.open.len() == MAX_DEPTH {
            return Err(convert::too_deep(MAX_DEPTH));
        }
        let name = self.name(tag.name().0, at)?;
        let pieces = &mut self.document.pieces;
        let start = pieces.len() as u32;
        let own_text = self.text.len();
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(|error| self.source.fault(at, &error.to_string()))?;
            pieces.extend_from_slice(b"\"@");
            spill_json::escape(attribute.key.0.as_bytes(), pieces);
            pieces.extend_from_slice(b"\":");
            if attribute.value.bytes().any(|byte| byte == b'&' || byte < b' ') {
                let spaced = attribute.value.replace("\r\n", " ").replace(['\t', '\r', '\n'], " ");
                self.entities.expand(&spaced, &mut self.text)?;
                convert::string(self.text.drain(own_text..).as_str().as_bytes(), pieces);
            } else {
                convert::string(attribute.value.as_bytes(), pieces);
            }
            pieces.push(b',');
        }
        if pieces.len() > MAX_JSON {
            return Err(Misfit::Limit(format!("as JSON it would be over {} MiB", MAX_JSON >> 20)));
        }
        self.open.push((self.document.elements.len(), own_text));
        self.document.elements.push(Element {
            name,
            end: 0,
            attributes: start..pieces.len() as u32,
            text: 0..0,
        });
        Ok(())
    }

    fn name(&mut self, name: &str, at: usize) -> Result<u32, Misfit> {
        if let Some(&known) = self.names.get(name) {
            return Ok(known);
        }
        if !name.starts_with(|first: char| first.is_alphabetic() || first == '_') {
            return Err(self.source.fault(at, "expected the name of an element"));
        }
        let mut key = Vec::new();
        convert::string(name.as_bytes(), &mut key);
        key.push(b':');
        let number = self.names.len() as u32;
        self.names.insert(name.into(), number);
        self.document.names.push(Name { key, repeats: false });
        self.last_parents.push(usize::MAX);
        Ok(number)
    }

    fn close(&mut self) {
        let Some((place, text_start)) = self.open.pop() else { return };
        let Document { elements, names, pieces, .. } = &mut self.document;
        let end = elements.len();
        let text = self.text[text_start..].trim_ascii();
        if !text.is_empty() {
            let start = pieces.len() as u32;
            convert::string(text.as_bytes(), pieces);
            elements[place].text = start..pieces.len() as u32;
            self.mixed += usize::from(end > place + 1);
        }
        self.text.truncate(text_start);
        elements[place].end = end as u32;
        let mut next = place + 1;
        while let Some(child) = elements.get(next) {
            let name = child.name as usize;
            names[name].repeats |= std::mem::replace(&mut self.last_parents[name], place) == place;
            next = child.end as usize;
        }
    }
}
