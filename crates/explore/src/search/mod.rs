//! Finds the passages of a text that fit a question, in any language and with no model.
//!
//! The text is cut into [`sentences`], or into lines where it has none, and those into [`words`], which an
//! [`index`] keeps. A question becomes weighted [`terms`]. Each sentence gets a [`score`] by BM25, and the best
//! grow into [`passages`].

mod index;
mod passages;
mod score;
mod sentences;
mod stop_words;
mod terms;
mod words;

pub use index::Index;
pub use passages::Passage;
pub use sentences::Style;

use spill_proto::{Code, Refusal};

/// Each word of a question costs a pass over the vocabulary.
const MAX_WORDS: usize = 500;

pub struct Found {
    /// Best first. They do not overlap, and they hold every sentence that has a word of the question's subject.
    pub passages: Vec<Passage>,
    /// The words of the question that the text has in no form.
    pub absent: Vec<String>,
}

pub fn search(index: &Index, question: &str) -> Result<Found, Refusal> {
    let terms = terms::of(question);
    if terms.is_empty() {
        return Err(Code::BadArgument.because("the query has no words; grep finds other signs"));
    }
    if terms.len() > MAX_WORDS {
        return Err(Code::Limit.because(format!("the query has more than {MAX_WORDS} words")));
    }
    let hits = index.find(&terms);
    let absent = terms.iter().zip(&hits).filter(|(term, hits)| hits.is_empty() && term.is_telling());
    let absent = absent.map(|(term, _)| term.word.clone()).collect();
    Ok(Found { passages: passages::best_first(index, &score::scores(index, &terms, &hits)), absent })
}
