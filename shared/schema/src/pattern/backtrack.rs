//! Matching by backtracking, in the order that ECMA-262 lays down, on which a backreference's meaning depends.

use std::ops::Range;

use super::class::Class;
use super::part::{Boundary, Direction, Part, Quantifier};
use crate::limit::{Limit, Work};

const UNSET: usize = usize::MAX;
/// A group has registers for its start, its end, and where its current attempt began.
const GROUP_REGISTERS: usize = 3;
/// Each entry on the trail is paid for, which bounds the memory too.
const STEPS_PER_ENTRY: usize = 8;

#[derive(Debug)]
pub(super) struct Program {
    steps: Vec<Step>,
    registers: usize,
}

/// A repeat has two registers, starting at `rounds`: its rounds so far, and where the current one began.
#[derive(Debug)]
enum Step {
    Class(Class, Direction),
    Boundary(Boundary),
    Backreference {
        group: usize,
        ignores_case: bool,
        direction: Direction,
    },
    /// Goes on, and tries the other step if that fails.
    Fork(usize),
    Jump(usize),
    OpenGroup(usize),
    CloseGroup(usize),
    /// Runs the steps that follow as a pattern of their own, and goes on at `after`.
    Look {
        must_match: bool,
        after: usize,
    },
    StartRepeat {
        rounds: usize,
    },
    ChooseRound {
        rounds: usize,
        min: usize,
        max: usize,
        is_lazy: bool,
        after: usize,
    },
    StartRound {
        rounds: usize,
        groups: Range<usize>,
    },
    EndRound {
        rounds: usize,
        min: usize,
        again: usize,
    },
    Accept,
}

impl Program {
    pub fn new(root: Part, groups: usize) -> Self {
        let mut program = Self { steps: Vec::new(), registers: groups * GROUP_REGISTERS };
        program.add(root, Direction::Forward);
        program.steps.push(Step::Accept);
        program
    }

    pub fn is_found_in(&self, text: &str, work: &mut Work) -> Result<bool, Limit> {
        work.spend(12 + self.registers)?;
        let mut run = Run { steps: &self.steps, text, work, registers: vec![UNSET; self.registers], trail: Vec::new() };
        for start in (0..=text.len()).filter(|at| text.is_char_boundary(*at)) {
            if run.matches(0, start)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn add(&mut self, part: Part, direction: Direction) {
        match part {
            Part::Class(class) => self.steps.push(Step::Class(class, direction)),
            Part::Boundary(boundary) => self.steps.push(Step::Boundary(boundary)),
            Part::Backreference { group, ignores_case } => {
                self.steps.push(Step::Backreference { group, ignores_case, direction });
            }
            Part::Sequence(mut parts) => {
                if direction == Direction::Backward {
                    parts.reverse();
                }
                parts.into_iter().for_each(|part| self.add(part, direction));
            }
            Part::Either(options) => self.add_either(options, direction),
            Part::Repeat(inner, quantifier) => self.add_repeat(*inner, quantifier, direction),
            Part::Capture(group, inner) => {
                self.steps.push(Step::OpenGroup(group));
                self.add(*inner, direction);
                self.steps.push(Step::CloseGroup(group));
            }
            Part::Look { inner, direction, must_match } => {
                let look = self.placeholder();
                self.add(*inner, direction);
                self.steps.push(Step::Accept);
                self.steps[look] = Step::Look { must_match, after: self.steps.len() };
            }
        }
    }

    fn add_either(&mut self, mut options: Vec<Part>, direction: Direction) {
        let (last, mut exits) = (options.pop(), Vec::new());
        for option in options {
            let fork = self.placeholder();
            self.add(option, direction);
            exits.push(self.placeholder());
            self.steps[fork] = Step::Fork(self.steps.len());
        }
        last.into_iter().for_each(|option| self.add(option, direction));
        exits.into_iter().for_each(|exit| self.steps[exit] = Step::Jump(self.steps.len()));
    }

    fn add_repeat(&mut self, inner: Part, quantifier: Quantifier, direction: Direction) {
        let (Quantifier { min, max, is_lazy, groups }, rounds) = (quantifier, self.registers);
        self.registers += 2;
        self.steps.push(Step::StartRepeat { rounds });
        let again = self.placeholder();
        self.steps.push(Step::StartRound { rounds, groups });
        self.add(inner, direction);
        self.steps.push(Step::EndRound { rounds, min, again });
        self.steps[again] = Step::ChooseRound { rounds, min, max, is_lazy, after: self.steps.len() };
    }

    /// Room for a step that has to know where a later one is.
    fn placeholder(&mut self) -> usize {
        self.steps.push(Step::Accept);
        self.steps.len() - 1
    }
}

struct Run<'a> {
    steps: &'a [Step],
    text: &'a str,
    work: &'a mut Work,
    registers: Vec<usize>,
    trail: Vec<Undo>,
}

/// What to do when a way to match has failed.
enum Undo {
    Resume { step: usize, at: usize },
    Restore { register: usize, value: usize },
}

impl Run<'_> {
    /// On failure, the registers are as they were.
    fn matches(&mut self, mut step: usize, mut at: usize) -> Result<bool, Limit> {
        let floor = self.trail.len();
        while !matches!(self.steps[step], Step::Accept) {
            match self.take(step, at)?.or_else(|| self.backtrack(floor)) {
                Some(next) => (step, at) = next,
                None => return Ok(false),
            }
        }
        Ok(true)
    }

    /// The next step and place, unless this step fails.
    fn take(&mut self, step: usize, at: usize) -> Result<Option<(usize, usize)>, Limit> {
        self.work.spend(2)?;
        let (steps, next) = (self.steps, step + 1);
        match steps[step] {
            Step::Class(ref class, direction) => return Ok(direction.step(class, self.text, at).map(|at| (next, at))),
            Step::Boundary(boundary) => return Ok(boundary.is_at(self.text, at).then_some((next, at))),
            Step::Backreference { group, ignores_case, direction } => {
                return Ok(self.skip_captured(group, ignores_case, direction, at)?.map(|at| (next, at)));
            }
            Step::Jump(target) => return Ok(Some((target, at))),
            Step::Look { must_match, after } => return Ok((self.look(next, at)? == must_match).then_some((after, at))),
            Step::Fork(other) => self.push(Undo::Resume { step: other, at })?,
            Step::OpenGroup(group) => self.set(group * GROUP_REGISTERS + 2, at)?,
            Step::CloseGroup(group) => {
                let opened = self.registers[group * GROUP_REGISTERS + 2];
                self.set(group * GROUP_REGISTERS, opened.min(at))?;
                self.set(group * GROUP_REGISTERS + 1, opened.max(at))?;
            }
            Step::StartRepeat { rounds } => self.set(rounds, 0)?,
            Step::ChooseRound { rounds, min, max, is_lazy, after } => match self.registers[rounds] {
                done if done < min => {}
                done if done == max => return Ok(Some((after, at))),
                _ => {
                    let (first, second) = if is_lazy { (after, next) } else { (next, after) };
                    return self.push(Undo::Resume { step: second, at }).map(|()| Some((first, at)));
                }
            },
            Step::StartRound { rounds, ref groups } => {
                self.set(rounds + 1, at)?;
                groups.clone().try_for_each(|group| self.set(group * GROUP_REGISTERS, UNSET))?;
            }
            Step::EndRound { rounds, min, again } => {
                let done = self.registers[rounds];
                if done >= min && self.registers[rounds + 1] == at {
                    return Ok(None);
                }
                return self.set(rounds, done + 1).map(|()| Some((again, at)));
            }
            Step::Accept => {}
        }
        Ok(Some((next, at)))
    }

    /// A lookaround keeps what its first match captured, and is never tried in another way.
    fn look(&mut self, step: usize, at: usize) -> Result<bool, Limit> {
        let floor = self.trail.len();
        let is_found = self.matches(step, at)?;
        self.work.spend(4 + self.trail.len() - floor)?;
        self.trail.extract_if(floor.., |undo| matches!(undo, Undo::Resume { .. })).for_each(drop);
        Ok(is_found)
    }

    /// A group that took no part in the match stands for the empty string.
    fn skip_captured(
        &mut self,
        group: usize,
        ignores_case: bool,
        direction: Direction,
        at: usize,
    ) -> Result<Option<usize>, Limit> {
        let span = self.registers[group * GROUP_REGISTERS]..self.registers[group * GROUP_REGISTERS + 1];
        let captured = self.text.get(span).unwrap_or_default();
        self.work.spend(captured.len())?;
        let skip = |at: usize, wanted: char| {
            let (c, next) = direction.next(self.text, at)?;
            (c == wanted || (ignores_case && c.to_lowercase().eq(wanted.to_lowercase()))).then_some(next)
        };
        Ok(match direction {
            Direction::Forward => captured.chars().try_fold(at, skip),
            Direction::Backward => captured.chars().try_rfold(at, skip),
        })
    }

    fn backtrack(&mut self, floor: usize) -> Option<(usize, usize)> {
        while self.trail.len() > floor {
            match self.trail.pop()? {
                Undo::Resume { step, at } => return Some((step, at)),
                Undo::Restore { register, value } => self.registers[register] = value,
            }
        }
        None
    }

    fn set(&mut self, register: usize, value: usize) -> Result<(), Limit> {
        let value = std::mem::replace(&mut self.registers[register], value);
        self.push(Undo::Restore { register, value })
    }

    fn push(&mut self, undo: Undo) -> Result<(), Limit> {
        self.trail.push(undo);
        self.work.spend(STEPS_PER_ENTRY)
    }
}
