//! Elements as JSON.

use std::ops::Range;

use super::elements::Document;
use crate::kinds::convert;

/// A value for each element at the top.
pub fn json(document: &Document) -> Vec<u8> {
    let mut json = Vec::with_capacity(document.pieces.len() + 16 * document.elements.len());
    for root in document.siblings(0..document.elements.len()) {
        json.push(b'{');
        json.extend_from_slice(&document.names[document.elements[root].name as usize].key);
        write_item(document, root, &mut json);
        convert::close(b'}', &mut json);
        json.push(b'\n');
    }
    if json.is_empty() { b"{}".into() } else { json }
}

fn write_item(document: &Document, place: usize, json: &mut Vec<u8>) {
    let element = &document.elements[place];
    let piece = |span: &Range<u32>| &document.pieces[span.start as usize..span.end as usize];
    let text = piece(&element.text);
    if element.attributes.is_empty() && element.end as usize == place + 1 {
        json.extend_from_slice(if text.is_empty() { b"null" } else { text });
    } else {
        json.push(b'{');
        json.extend_from_slice(piece(&element.attributes));
        write_children(document, place, json);
        if !text.is_empty() {
            json.extend_from_slice(b"\"#text\":");
            json.extend_from_slice(text);
        }
        convert::close(b'}', json);
    }
    json.push(b',');
}

/// Those of one name come together, and the names in the order in which the document first has them.
fn write_children(document: &Document, parent: usize, json: &mut Vec<u8>) {
    let name_of = |&place: &usize| document.elements[place].name as usize;
    let mut children: Vec<_> = document.children(parent).collect();
    children.sort_by_key(name_of);
    for namesakes in children.chunk_by(|left, right| name_of(left) == name_of(right)) {
        let name = &document.names[name_of(&namesakes[0])];
        json.extend_from_slice(&name.key);
        json.extend(name.repeats.then_some(b'['));
        namesakes.iter().for_each(|&child| write_item(document, child, json));
        if name.repeats {
            convert::close(b']', json);
            json.push(b',');
        }
    }
}
