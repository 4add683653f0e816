//! How a variable depends on its causes, in two worlds that share their luck.

use rustc_hash::FxHashMap;

use super::network::{Family, Link, Network};
use crate::circuit::Value;

/// The chance of each state in the first world and each in the second.
type Pair<'a> = [[Value<'a>; 2]; 2];

/// The greatest size of a logistic model's weight.
const WEIGHT_REACH: f64 = 3.0;

pub struct Mechanisms<'n, 'a> {
    pub network: &'n Network,
    pub parameters: &'n [Value<'a>],
    /// The places of the links' strengths, and what has been worked out with them.
    strengths: Vec<usize>,
    known: FxHashMap<(usize, [u32; 2]), Pair<'a>>,
}

impl<'n, 'a> Mechanisms<'n, 'a> {
    pub fn new(network: &'n Network, parameters: &'n [Value<'a>]) -> Self {
        Self { network, parameters, strengths: Vec::new(), known: FxHashMap::default() }
    }

    /// Uses these places for the links' strengths from now on.
    pub fn tie(&mut self, strengths: &[usize]) {
        if self.strengths != strengths {
            self.strengths = strengths.to_vec();
            self.known.clear();
        }
    }

    /// The causes of `variable`, a bit for each.
    pub fn causes(&self, variable: usize) -> u32 {
        self.network.incoming(variable).fold(0, |causes, (_, link)| causes | 1 << link.cause)
    }

    /// The chance that `variable` is as `worlds` have it, given that its causes are. One world given
    /// twice has its ordinary chance.
    pub fn chance(&mut self, variable: usize, worlds: [u32; 2]) -> Value<'a> {
        let mask = self.causes(variable);
        let causes = worlds.map(|world| world & mask);
        let pair = self.known.get(&(variable, causes)).copied().unwrap_or_else(|| {
            let pair = match self.network.family {
                Family::Logistic if mask != 0 => one_draw(causes.map(|world| self.logistic(variable, world))),
                Family::Table => one_draw(causes.map(|world| self.table(variable, world))),
                _ => self.coins(variable, causes),
            };
            *self.known.entry((variable, causes)).or_insert(pair)
        });
        pair[(worlds[0] >> variable & 1) as usize][(worlds[1] >> variable & 1) as usize]
    }

    fn base(&self, variable: usize, row: usize) -> Value<'a> {
        self.parameters[self.network.variables[variable].base[row]]
    }

    /// The links into `variable` that act in `world`, each with its strength.
    fn acting(&self, variable: usize, world: u32) -> Vec<(usize, bool, Value<'a>)> {
        let (links, present) = (self.network.incoming(variable), |link: &Link| world >> link.cause & 1 == 1);
        let complete = links.clone().all(|(_, link)| link.prevents || present(link));
        let allowed = complete || !self.network.variables[variable].together;
        let acting = links.filter(|(_, link)| present(link) && (link.prevents || allowed));
        acting.map(|(index, link)| (index, link.prevents, self.parameters[self.strengths[index]])).collect()
    }

    fn logistic(&self, variable: usize, world: u32) -> [Value<'a>; 2] {
        let bias = self.base(variable, 0).exp(WEIGHT_REACH);
        let odds =
            self.acting(variable, world).iter().fold(bias, |odds, link| odds * link.2.exp(WEIGHT_REACH));
        let absent = 1.0 / (1.0 + odds);
        [absent, odds * absent]
    }

    fn table(&self, variable: usize, world: u32) -> [Value<'a>; 2] {
        let row =
            self.network.incoming(variable).fold(0, |row, (_, link)| 2 * row + (world >> link.cause & 1));
        let present = self.base(variable, row as usize);
        [1.0 - present, present]
    }

    /// A variable is present where some coin generates it and none prevents it. Nothing here subtracts
    /// but from 1, so chances near 0 keep their precision, and those that are 0 are exactly so.
    fn coins(&self, variable: usize, worlds: [u32; 2]) -> Pair<'a> {
        let leak = self.base(variable, 0);
        let (zero, one) = (leak.constant(0.0), leak.constant(1.0));
        let [first, second] = worlds.map(|world| self.acting(variable, world));
        // Whether no coin works and whether some does, of those in both worlds and those in each alone.
        let group = |prevents: bool, in_first: bool, in_second: bool| {
            let links = if in_first { &first } else { &second };
            let within = |links: &[(usize, bool, Value)], index| links.iter().any(|link| link.0 == index);
            let coins = links.iter().filter(|&&(index, kind, _)| {
                (kind, within(&first, index), within(&second, index)) == (prevents, in_first, in_second)
            });
            let mut coins: Vec<Value> = coins.map(|link| link.2).collect();
            if !prevents && self.network.variables[variable].together {
                coins = coins.into_iter().reduce(|all, coin| all * coin).into_iter().collect();
            }
            let start = if !prevents && in_first && in_second { [1.0 - leak, leak] } else { [one, zero] };
            coins.iter().fold(start, |[none, some], &coin| [none * (1.0 - coin), some + none * coin])
        };
        let [generated, prevented] = [false, true].map(|prevents| {
            let [both, first, second] =
                [(true, true), (true, false), (false, true)].map(|(a, b)| group(prevents, a, b));
            let mut pair = first.map(|first| second.map(|second| both[0] * first * second));
            pair[1][1] = both[1] + pair[1][1];
            pair
        });
        let mut pair = [[zero; 2]; 2];
        for coins in 0..16 {
            let [g, h, p, q] = [0, 1, 2, 3].map(|bit| coins >> bit & 1);
            pair[g & !p][h & !q] = pair[g & !p][h & !q] + generated[g][h] * prevented[p][q];
        }
        pair
    }
}

/// Joins the chances of being absent and present in two worlds, when one uniform draw decides both.
fn one_draw([first, second]: [[Value<'_>; 2]; 2]) -> Pair<'_> {
    let both = first[1].min(second[1]);
    [[first[0].min(second[0]), second[1] - both], [first[1] - both, both]]
}
