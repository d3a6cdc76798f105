//! Reads a pattern: ECMA-262 with the leniency of its Annex B, which real schemas rely on.
//!
//! A few spellings of other dialects that mean nothing useful in JavaScript keep their own meaning:
//! `(?i)`, `(?u)`, `(?P<name>…)`, `[[:alpha:]]`, `\A`, `\z` and `\Z`.

use super::class::{self, Class, Ranges};
use super::part::{Boundary, Direction, Part, Quantifier};
use crate::limit::{Limit, MAX_LEVELS, Work};

const STEPS_PER_BYTE: usize = 30;
const STEPS_PER_UNICODE_PROPERTY: usize = 25_000;
const SURROGATES: std::ops::RangeInclusive<u32> = 0xD800..=0xDFFF;

#[derive(Clone, Copy, Default)]
struct Flags {
    ignores_case: bool,
    is_multiline: bool,
    dot_takes_all: bool,
    is_unicode: bool,
}

/// What an escape or a plain character stands for.
enum Member {
    Code(u32),
    Set(Ranges),
}

/// Each method returns `None` for text that is no regular expression.
#[derive(Default)]
struct Parser<'a> {
    rest: &'a str,
    flags: Flags,
    depth: usize,
    /// The name of each group so far.
    groups: Vec<Option<&'a str>>,
    /// The name of every group, on the second reading.
    all_groups: Option<Vec<Option<&'a str>>>,
    has_backreferences: bool,
}

pub(super) struct Parsed {
    pub root: Part,
    /// 0 unless the pattern has a backreference.
    pub captured_groups: usize,
}

/// `None` when the text is not a regular expression.
pub(super) fn parse(text: &str, work: &mut Work) -> Result<Option<Parsed>, Limit> {
    let escapes = |letters: &[u8]| {
        text.as_bytes().windows(2).filter(|pair| pair[0] == b'\\' && letters.contains(&pair[1])).count()
    };
    let may_be_unicode = text.split("(?").skip(1).any(|rest| flag_letters(rest).contains('u'));
    let tables = escapes(b"pP") + if may_be_unicode { escapes(b"dDwW") } else { 0 };
    let steps = (4 + text.len()) * (STEPS_PER_BYTE + escapes(b"k")) + tables * STEPS_PER_UNICODE_PROPERTY;
    let mut read = |all_groups| {
        work.spend(steps)?;
        let mut parser = Parser { rest: text, all_groups, ..Parser::default() };
        let root = parser.alternatives().filter(|_| parser.rest.is_empty());
        if parser.depth > MAX_LEVELS { Err(Limit::Levels) } else { Ok((root, parser)) }
    };
    let (root, first) = read(None)?;
    if !first.has_backreferences {
        return Ok(root.map(|root| Parsed { root, captured_groups: 0 }));
    }
    // A backreference may name a group that comes after it, so the pattern is read again with them all known.
    let (root, second) = read(Some(first.groups))?;
    Ok(root.map(|root| Parsed { root, captured_groups: second.groups.len() }))
}

impl<'a> Parser<'a> {
    fn alternatives(&mut self) -> Option<Part> {
        let mut options = vec![self.sequence()?];
        while self.eat("|") {
            options.push(self.sequence()?);
        }
        if options.len() == 1 { options.pop() } else { Some(Part::Either(options)) }
    }

    fn sequence(&mut self) -> Option<Part> {
        let mut parts = Vec::new();
        while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
            let (earlier_groups, atom) = (self.groups.len(), self.atom()?);
            parts.push(match self.bounds() {
                Some((min, max)) if min > max => return None,
                Some((min, max)) => {
                    let groups = earlier_groups..self.groups.len();
                    Part::Repeat(Box::new(atom), Quantifier { min, max, is_lazy: self.eat("?"), groups })
                }
                None => atom,
            });
        }
        if parts.len() == 1 { parts.pop() } else { Some(Part::Sequence(parts)) }
    }

    fn bounds(&mut self) -> Option<(usize, usize)> {
        let (bounds, length) = match self.rest.chars().next()? {
            '*' => ((0, usize::MAX), 1),
            '+' => ((1, usize::MAX), 1),
            '?' => ((0, 1), 1),
            '{' => {
                let inside = leading(&self.rest[1..], |c| c.is_ascii_digit() || c == ',');
                let (min, max) = inside.split_once(',').unwrap_or((inside, inside));
                let max = if max.is_empty() { usize::MAX } else { max.parse().ok()? };
                self.rest[1 + inside.len()..]
                    .starts_with('}')
                    .then_some(((min.parse().ok()?, max), inside.len() + 2))?
            }
            _ => return None,
        };
        self.rest = &self.rest[length..];
        Some(bounds)
    }

    fn atom(&mut self) -> Option<Part> {
        use Boundary::{LineEnd, LineStart, TextEnd, TextStart, Word};
        let (start, end) = if self.flags.is_multiline { (LineStart, LineEnd) } else { (TextStart, TextEnd) };
        let is_unicode = self.flags.is_unicode;
        let boundaries = [
            ("^", start),
            ("$", end),
            (r"\b", Word { is_wanted: true, is_unicode }),
            (r"\B", Word { is_wanted: false, is_unicode }),
            (r"\A", TextStart),
            (r"\z", TextEnd),
            (r"\Z", TextEnd),
        ];
        if let Some((_, boundary)) = boundaries.into_iter().find(|(text, _)| self.eat(text)) {
            return Some(Part::Boundary(boundary));
        }
        if self.bounds().is_some() {
            None
        } else if self.eat("(") {
            self.group()
        } else if self.eat("[") {
            self.class()
        } else if self.eat(".") {
            Some(Part::Class(Class::any(self.flags.dot_takes_all)))
        } else if self.eat(r"\k<") {
            let name = self.until('>')?;
            self.backreference(|groups| groups.iter().position(|group| *group == Some(name)))
        } else if let [b'\\', b'1'..=b'9', ..] = self.rest.as_bytes() {
            let digits = leading(&self.rest[1..], |c| c.is_ascii_digit());
            let number: usize = digits.parse().ok()?;
            self.rest = &self.rest[1 + digits.len()..];
            self.backreference(|groups| (number <= groups.len()).then(|| number - 1))
        } else {
            Some(Part::Class(Class::new(self.member()?.into_ranges(), false, self.flags.ignores_case)))
        }
    }

    fn backreference(&mut self, find: impl FnOnce(&[Option<&str>]) -> Option<usize>) -> Option<Part> {
        self.has_backreferences = true;
        let group = self.all_groups.as_deref().map_or(Some(0), find)?;
        Some(Part::Backreference { group, ignores_case: self.flags.ignores_case })
    }

    fn group(&mut self) -> Option<Part> {
        use Direction::{Backward, Forward};
        let looks = [("?=", Forward, true), ("?!", Forward, false), ("?<=", Backward, true), ("?<!", Backward, false)];
        if let Some((_, direction, must_match)) = looks.into_iter().find(|(text, ..)| self.eat(text)) {
            return Some(Part::Look { inner: Box::new(self.group_body(self.flags)?), direction, must_match });
        }
        let name = if self.eat("?<") || self.eat("?P<") { Some(self.until('>')?) } else { None };
        if name.is_none() && self.eat("?") {
            let flags = self.changed_flags();
            if self.eat(")") {
                self.flags = flags;
                return Some(Part::Sequence(Vec::new()));
            }
            return self.eat(":").then(|| self.group_body(flags))?;
        }
        self.groups.push(name);
        let (group, inner) = (self.groups.len() - 1, self.group_body(self.flags)?);
        Some(if self.all_groups.is_some() { Part::Capture(group, Box::new(inner)) } else { inner })
    }

    fn group_body(&mut self, flags: Flags) -> Option<Part> {
        self.depth += 1;
        let outer = std::mem::replace(&mut self.flags, flags);
        let inner = (self.depth <= MAX_LEVELS).then(|| self.alternatives())??;
        (self.flags, self.depth) = (outer, self.depth - 1);
        self.eat(")").then_some(inner)
    }

    fn changed_flags(&mut self) -> Flags {
        let letters = flag_letters(self.rest);
        self.rest = &self.rest[letters.len()..];
        let (on, off) = letters.split_once('-').unwrap_or((letters, ""));
        let set = |letter, was: bool| (was || on.contains(letter)) && !off.contains(letter);
        let Flags { ignores_case, is_multiline, dot_takes_all, is_unicode } = self.flags;
        Flags {
            ignores_case: set('i', ignores_case),
            is_multiline: set('m', is_multiline),
            dot_takes_all: set('s', dot_takes_all),
            is_unicode: set('u', is_unicode),
        }
    }

    fn class(&mut self) -> Option<Part> {
        let (is_negated, mut ranges) = (self.eat("^"), Ranges::new());
        while !self.eat("]") {
            let first = self.class_member()?;
            if self.rest.starts_with("-]") || !self.eat("-") {
                ranges.extend(first.into_ranges());
                continue;
            }
            match (first, self.class_member()?) {
                (Member::Code(first), Member::Code(last)) => ranges.extend((first <= last).then(|| span(first, last))?),
                // In `[\w-.]` the hyphen is just a hyphen.
                (first, last) => {
                    ranges.extend([first, Member::Code('-'.into()), last].into_iter().flat_map(Member::into_ranges))
                }
            }
        }
        Some(Part::Class(Class::new(ranges, is_negated, self.flags.ignores_case)))
    }

    fn class_member(&mut self) -> Option<Member> {
        let name = self.rest.strip_prefix("[:").map(|rest| leading(rest, |c| c.is_ascii_lowercase()));
        match name.filter(|name| !name.is_empty()).map(|name| format!("[:{name}:]")) {
            Some(posix) if self.eat(&posix) => class::named(&format!("[{posix}]")).map(Member::Set),
            _ => self.member(),
        }
    }

    fn member(&mut self) -> Option<Member> {
        let c = self.next()?;
        if c != '\\' {
            return Some(Member::Code(c.into()));
        }
        let letter = self.next()?;
        let code = match letter {
            'p' | 'P' if self.eat("{") => {
                return class::named(&format!(r"\{letter}{{{}}}", self.until('}')?)).map(Member::Set);
            }
            'p' | 'P' => return class::named(&format!(r"\{letter}{}", self.next()?)).map(Member::Set),
            'u' | 'x' if self.eat("{") => {
                u32::from_str_radix(self.until('}')?, 16).ok().filter(|code| *code <= 0x10FFFF)?
            }
            'u' => self.utf16()?,
            'x' => self.hex(2)?,
            'c' => u32::from(self.next().filter(char::is_ascii_alphabetic)?) % 32,
            '0' => 0,
            'b' => 8,
            't' => 9,
            'n' => 10,
            'v' => 11,
            'f' => 12,
            'r' => 13,
            _ if letter.is_ascii_alphanumeric() => {
                return class::shorthand(letter, self.flags.is_unicode).map(Member::Set);
            }
            _ => letter.into(),
        };
        Some(Member::Code(code))
    }

    fn utf16(&mut self) -> Option<u32> {
        let unit = self.hex(4)?;
        let next = self.rest.strip_prefix(r"\u").and_then(|rest| u16::from_str_radix(rest.get(..4)?, 16).ok());
        match next.and_then(|next| char::decode_utf16([unit as u16, next]).next()?.ok()).filter(|c| c.len_utf16() == 2)
        {
            Some(pair) => {
                self.rest = &self.rest[6..];
                Some(pair.into())
            }
            None => Some(unit),
        }
    }

    fn hex(&mut self, length: usize) -> Option<u32> {
        let (digits, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        u32::from_str_radix(digits, 16).ok()
    }

    fn until(&mut self, end: char) -> Option<&'a str> {
        let (text, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(text)
    }

    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        chars.next().inspect(|_| self.rest = chars.as_str())
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }
}

impl Member {
    fn into_ranges(self) -> Ranges {
        match self {
            Self::Code(code) => span(code, code),
            Self::Set(ranges) => ranges,
        }
    }
}

/// The characters from `first` to `last`. Half a surrogate pair is none, since no JSON string here holds one.
fn span(first: u32, last: u32) -> Ranges {
    let first = char::from_u32(if SURROGATES.contains(&first) { SURROGATES.end() + 1 } else { first });
    let last = char::from_u32(if SURROGATES.contains(&last) { SURROGATES.start() - 1 } else { last });
    class::ranges(first.zip(last).filter(|(first, last)| first <= last).as_slice())
}

fn flag_letters(text: &str) -> &str {
    leading(text, |c| "imsu-".contains(c))
}

fn leading(text: &str, belongs: impl Fn(char) -> bool) -> &str {
    &text[..text.len() - text.trim_start_matches(belongs).len()]
}
