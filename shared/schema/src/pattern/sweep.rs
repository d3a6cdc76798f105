//! Matching without backtracking: each part of a pattern maps the places it could start at to the places it could end.

use foldhash::HashSet;

use super::part::{Boundary, Direction, Part, Quantifier};
use crate::limit::{Limit, Work};

/// Byte offsets into the text.
type Places = Vec<usize>;

pub(super) fn is_found(pattern: &Part, text: &str, work: &mut Work) -> Result<bool, Limit> {
    let is_anchored =
        matches!(pattern, Part::Sequence(parts) if matches!(parts[..], [Part::Boundary(Boundary::TextStart), ..]));
    let mut sweep = Sweep { text, work, direction: Direction::Forward };
    // The first place goes alone: most matches start there, and a lookahead from every place is quadratic.
    let is_at_start = !sweep.advance(pattern, vec![0])?.is_empty();
    if is_at_start || is_anchored {
        return sweep.work.spend(6).map(|()| is_at_start);
    }
    sweep.work.spend(12 + text.len())?;
    let starts = (1..=text.len()).filter(|at| text.is_char_boundary(*at));
    Ok(!sweep.advance(pattern, starts.collect())?.is_empty())
}

struct Sweep<'a> {
    text: &'a str,
    work: &'a mut Work,
    direction: Direction,
}

impl Sweep<'_> {
    fn advance(&mut self, part: &Part, mut places: Places) -> Result<Places, Limit> {
        if places.is_empty() {
            return Ok(places);
        }
        self.work.spend(2 + places.len())?;
        match part {
            Part::Class(class) => {
                places.retain_mut(|at| self.direction.step(class, self.text, *at).map(|next| *at = next).is_some());
            }
            Part::Boundary(boundary) => places.retain(|at| boundary.is_at(self.text, *at)),
            Part::Sequence(parts) => {
                for index in 0..parts.len() {
                    let index = if self.direction == Direction::Forward { index } else { parts.len() - 1 - index };
                    places = self.advance(&parts[index], places)?;
                    if places.is_empty() {
                        break;
                    }
                }
            }
            Part::Either(options) => places = self.either(options, &places)?,
            Part::Repeat(inner, quantifier) => places = self.repeat(inner, quantifier, places)?,
            Part::Look { inner, direction, must_match } => {
                places = self.look(inner, *direction, *must_match, places)?
            }
            // Only a pattern with a backreference has these, and that one is matched by backtracking.
            Part::Capture(..) | Part::Backreference { .. } => places.clear(),
        }
        Ok(places)
    }

    fn either(&mut self, options: &[Part], starts: &Places) -> Result<Places, Limit> {
        let mut ends = Vec::new();
        for option in options {
            self.work.spend(4 + 2 * starts.len())?;
            let reached = self.advance(option, starts.clone())?;
            self.work.spend(10 * reached.len())?;
            ends.extend(reached);
        }
        ends.sort();
        ends.dedup();
        Ok(ends)
    }

    fn repeat(&mut self, inner: &Part, quantifier: &Quantifier, mut places: Places) -> Result<Places, Limit> {
        let Quantifier { min, max, .. } = *quantifier;
        if let (Part::Class(class), [start]) = (inner, &places[..]) {
            let run = std::iter::successors(Some(*start), |at| self.direction.step(class, self.text, *at));
            let ends: Places = run.take(max.saturating_add(1)).skip(min).collect();
            self.work.spend(4 + ends.len() + min.min(self.text.len()))?;
            return Ok(ends);
        }
        for _ in 0..min {
            places = self.advance(inner, places)?;
            if places.is_empty() {
                return Ok(places);
            }
        }
        let (mut reached, mut ends) = (HashSet::default(), Vec::new());
        for count in min.. {
            self.work.spend(8 + 8 * places.len())?;
            places.retain(|at| reached.insert(*at));
            ends.extend(&places);
            if places.is_empty() || count == max {
                break;
            }
            places = self.advance(inner, places)?;
        }
        Ok(ends)
    }

    fn look(&mut self, inner: &Part, direction: Direction, must_match: bool, starts: Places) -> Result<Places, Limit> {
        let (outer, mut kept) = (std::mem::replace(&mut self.direction, direction), Vec::new());
        for start in starts {
            self.work.spend(16)?;
            if self.advance(inner, vec![start])?.is_empty() != must_match {
                kept.push(start);
            }
        }
        self.direction = outer;
        Ok(kept)
    }
}
