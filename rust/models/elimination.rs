//! Exact answers by variable elimination, on a twin network where a query imagines (Balke and Pearl 1994).
//!
//! A state holds the actual world in its low bits, and the imagined world in its high ones. A variable
//! that the premise cannot reach is the same in both, and has only the low bit.

use super::mechanisms::Mechanisms;
use super::network::{Answer, MOST_VARIABLES as IMAGINED, Query, members, states_of};
use crate::circuit::{TooLarge, Value};

/// A value for each state of some variables, in rising order.
struct Factor<'a> {
    variables: u32,
    values: Vec<Value<'a>>,
}

impl<'a> Factor<'a> {
    fn new(variables: u32, value: impl FnMut(u32) -> Value<'a>) -> Self {
        Self { variables, values: states_of(variables).map(value).collect() }
    }

    fn at(&self, state: u32) -> Value<'a> {
        let bits = members(self.variables).enumerate();
        self.values[bits.fold(0, |index, (place, bit)| index | (state as usize >> bit & 1) << place)]
    }
}

pub fn eliminate<'a>(mechanisms: &mut Mechanisms<'_, 'a>, query: &Query) -> Result<Answer<'a>, TooLarge> {
    mechanisms.tie(&query.strengths);
    let one = mechanisms.parameters[0].constant(1.0);
    let worlds = Worlds::new(mechanisms, query);
    let mut factors = worlds.factors(mechanisms);
    let product = |factors: &[Factor<'a>], state| {
        factors.iter().fold(one, |product, factor| product * factor.at(state))
    };

    // The variable that leaves the smallest factor goes first.
    loop {
        let scope = |variable: usize| {
            let touching = factors.iter().filter(|factor| factor.variables >> variable & 1 == 1);
            touching.fold(0, |scope, factor| scope | factor.variables) & !(1 << variable)
        };
        let left = factors.iter().fold(0, |all, factor| all | factor.variables) & !worlds.target;
        let Some(variable) = members(left).min_by_key(|&variable| scope(variable).count_ones()) else {
            break;
        };
        let (scope, bit) = (scope(variable), 1 << variable);
        one.circuit.room_for(1 << scope.count_ones())?;
        let mut joined: Vec<_> = factors.extract_if(.., |factor| factor.variables & bit != 0).collect();
        joined.sort_by_key(|factor| factor.values.len());
        factors.push(Factor::new(scope, |state| product(&joined, state) + product(&joined, state | bit)));
    }

    let (linked, apart): (Vec<_>, Vec<_>) = factors.into_iter().partition(|factor| factor.variables != 0);
    let chances = [0, worlds.target].map(|state| {
        let possible = worlds.fixed & worlds.target == 0 || worlds.state & worlds.target == state;
        product(&linked, state) * f64::from(possible)
    });
    let Query { seen, done, .. } = query;
    let possible = (seen.present | done.present) & (seen.absent | done.absent) == 0;
    let rest = product(&apart, 0) * f64::from(possible);
    one.circuit.room_for(0)?;
    Ok(Answer { part: chances[usize::from(query.state)], whole: chances[0] + chances[1], rest })
}

/// The part of the twin network that a query depends on.
struct Worlds {
    /// The variables that can differ between the worlds.
    split: u32,
    target: u32,
    /// The bits that are seen or set, and their values.
    fixed: u32,
    state: u32,
    /// The bits that follow from their causes and bear on the query.
    caused: u32,
}

impl Worlds {
    fn new(mechanisms: &Mechanisms, &Query { target, seen, done, supposed, .. }: &Query) -> Self {
        let count = mechanisms.network.variables.len();
        let mut split = supposed.variables();
        for variable in (0..count * count).map(|round| round % count) {
            if mechanisms.causes(variable) & split != 0 {
                split |= 1 << variable & !done.variables();
            }
        }
        let set = done.variables() | supposed.variables() << IMAGINED;
        let mut worlds = Self {
            split,
            target: 0,
            fixed: set | seen.variables(),
            state: seen.present | done.present | supposed.present << IMAGINED,
            caused: 0,
        };
        worlds.target = worlds.imagined(1 << target);
        worlds.caused = (worlds.target | seen.variables()) & !set;
        for variable in (0..count * count).map(|round| round % count) {
            worlds.caused |= worlds.family(mechanisms, variable) & !set;
        }
        worlds
    }

    /// The bits that hold `variables` in the imagined world.
    fn imagined(&self, variables: u32) -> u32 {
        variables & !self.split | (variables & self.split) << IMAGINED
    }

    /// Whether `variable` needs a mechanism in the actual world, and in the imagined one.
    fn needed(&self, variable: usize) -> [bool; 2] {
        [variable, variable + IMAGINED].map(|bit| self.caused >> bit & 1 == 1)
    }

    /// The bits of `variable` and its causes, in each world where it is needed.
    fn family(&self, mechanisms: &Mechanisms, variable: usize) -> u32 {
        let (family, [actual, imagined]) =
            (mechanisms.causes(variable) | 1 << variable, self.needed(variable));
        (family * u32::from(actual)) | (self.imagined(family) * u32::from(imagined))
    }

    fn factors<'a>(&self, mechanisms: &mut Mechanisms<'_, 'a>) -> Vec<Factor<'a>> {
        let needed = members((self.caused | self.caused >> IMAGINED) & ((1 << IMAGINED) - 1));
        let factor = |variable| {
            let free = self.family(mechanisms, variable) & !self.fixed;
            Factor::new(free, |state| {
                let actual = state | self.state;
                let imagined = actual & !self.split | actual >> IMAGINED & self.split;
                let worlds = match self.needed(variable) {
                    [true, true] => [actual, imagined],
                    [true, false] => [actual; 2],
                    _ => [imagined; 2],
                };
                mechanisms.chance(variable, worlds)
            })
        };
        needed.map(factor).collect()
    }
}
