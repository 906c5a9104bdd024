//! Puts together the wordings that are one message.
//!
//! Wordings that have agreed so far are compared at their next word. Among those that also agree on the word after
//! it, the place holds a value if enough different words stand there. How many are enough depends on their
//! [`Role`]: two names, but a dozen verbs. What is left of a wording is its pattern.

use std::collections::HashMap;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::tokens::{Role, Token};
use super::words::mix;

/// With so many different words, a place holds a value whatever they look like.
const MANY: usize = 12;

/// A wording as it is compared.
#[derive(Clone)]
pub struct Member {
    /// Its part of the tokens of all wordings.
    pub tokens: Range<usize>,
    /// Wordings of different families are never one message.
    pub family: u8,
}

/// For each member the number of its pattern. Patterns are numbered as they first appear.
pub fn group(members: &[Member], tokens: &mut [Token]) -> Vec<u32> {
    find_values(members, tokens);
    let mut numbers = HashMap::with_capacity_and_hasher(members.len().min(1024), FixedState::default());
    let number = |member: &Member| {
        // A list of values is one value.
        let runs = tokens[member.tokens.clone()].chunk_by(|one, next| (one.hash | next.hash) == 0);
        let key = runs.fold(u64::from(member.family), |key, run| mix(key, u64::from(run[0].hash) + 1));
        let next = numbers.len() as u32;
        *numbers.entry(key).or_insert(next)
    };
    members.iter().map(number).collect()
}

/// A wording at the place that is being compared.
#[derive(Clone, Copy)]
struct Entry {
    /// The words after the place, and below them the word in it.
    key: u64,
    at: usize,
    end: usize,
}

fn find_values(members: &[Member], tokens: &mut [Token]) {
    let entry = |Member { tokens, .. }: &Member| Entry { key: 0, at: tokens.start, end: tokens.end };
    let mut entries: Vec<_> = members.iter().map(entry).collect();
    // Entries that agree so far, and whether their message has begun.
    let mut groups = vec![(0..entries.len(), false)];
    while let Some((range, has_begun)) = groups.pop() {
        let group = &mut entries[range.clone()];
        let hash = |tokens: &[Token], entry: &Entry| (entry.at < entry.end).then(|| tokens[entry.at].hash);
        if group.windows(2).any(|pair| hash(tokens, &pair[0]) != hash(tokens, &pair[1])) {
            mark_values(group, tokens, has_begun);
            group.iter_mut().for_each(|entry| entry.key = hash(tokens, entry).map_or(u64::MAX, u64::from));
            group.sort_unstable_by_key(|entry| entry.key);
        }
        let mut start = range.start;
        for alike in group.chunk_by_mut(|one, next| hash(tokens, one) == hash(tokens, next)) {
            if alike.len() > 1 && alike[0].at < alike[0].end {
                let begins = !matches!(tokens[alike[0].at].role, Role::Value | Role::Level);
                alike.iter_mut().for_each(|entry| entry.at += 1);
                groups.push((start..start + alike.len(), has_begun || begins));
            }
            start += alike.len();
        }
    }
}

/// Turns into values the words at the group's place that vary enough.
fn mark_values(group: &mut [Entry], tokens: &mut [Token], has_begun: bool) {
    // The first word of a message usually names it, so there more of what follows has to agree.
    let followers = if has_begun { 1 } else { 2 };
    for entry in group.iter_mut() {
        entry.key = tokens[entry.at..entry.end].split_first().map_or(0, |(word, rest)| {
            let blurred = |token: &Token| if token.role == Role::Named { 0 } else { u64::from(token.hash) };
            let context = rest.iter().take(followers).fold(1, |context, token| mix(context, blurred(token)));
            (context | 1 << 32) >> 32 << 32 | u64::from(word.hash)
        });
    }
    group.sort_unstable_by_key(|entry| entry.key);
    for slot in group.chunk_by(|one, next| one.key >> 32 == next.key >> 32) {
        if slot.len() == 1 || slot[0].key == 0 {
            continue;
        }
        let words = slot.chunk_by(|one, next| one.key == next.key).map(|same| tokens[same[0].at].role);
        let variety = words.filter(|role| !matches!(role, Role::Verb | Role::Level)).count();
        let has_value = tokens[slot[0].at] == Token::VALUE;
        let mut is_value = |entry: &Entry| {
            let rest = &tokens[entry.at + 1..entry.end];
            variety >= variety_needed(tokens[entry.at].role, has_value, has_begun, rest)
        };
        // The same word is judged once, so that its wordings stay together.
        let verdicts: Vec<_> = slot
            .chunk_by(|one, next| one.key == next.key)
            .filter(|same| same.iter().any(&mut is_value))
            .collect();
        verdicts.into_iter().flatten().for_each(|entry| tokens[entry.at] = Token::VALUE);
    }
}

/// `has_value`: some wordings plainly have a value in this place. `rest`: the tokens after it.
fn variety_needed(role: Role, has_value: bool, has_begun: bool, rest: &[Token]) -> usize {
    let words_left =
        rest.iter().filter(|token| !matches!(token.role, Role::Value | Role::Named)).take(2).count();
    let is_supported = has_begun || words_left == 2;
    match role {
        Role::Value => usize::MAX,
        Role::Level if !has_begun => usize::MAX,
        Role::Verb if !is_supported => usize::MAX,
        Role::Level | Role::Verb => MANY,
        _ if !is_supported => MANY,
        Role::Named => 2,
        Role::Object if has_value => 2,
        Role::Object => 3,
        Role::Plain if has_value && has_begun => 3,
        Role::Plain if words_left == 0 => 8,
        Role::Plain => 4,
    }
}
