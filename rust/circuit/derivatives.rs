//! Exact derivatives, recorded in the same circuit as the values that they belong to.

use super::{Circuit, Node, Operation, TooLarge, Value};

impl Circuit {
    /// The slope of each of `outputs` along each of `inputs`, output by output.
    ///
    /// Forward differentiation costs a pass for each input and reverse differentiation one for each
    /// output, each over the nodes that it reaches. The cheaper is taken.
    ///
    /// # Example
    /// ```
    /// let circuit = causalrun_core::circuit::Circuit::default();
    /// let (x, y) = (circuit.input(0), circuit.input(1));
    /// let slopes = circuit.jacobian(&[x / (x + y)], &[x, y]).unwrap();
    /// assert!(slopes[0][0] == y / ((x + y) * (x + y)));
    /// ```
    pub fn jacobian<'a>(
        &'a self,
        outputs: &[Value<'a>],
        inputs: &[Value<'a>],
    ) -> Result<Vec<Vec<Value<'a>>>, TooLarge> {
        let nodes = self.nodes();
        let (mut varies, mut needed) = (vec![0u128; nodes.len()], vec![0u128; nodes.len()]);
        // Past 128 inputs or outputs several share a bit, which blurs only the estimate of the cost.
        for (marks, values) in [(&mut varies, inputs), (&mut needed, outputs)] {
            values.iter().enumerate().for_each(|(bit, value)| marks[value.node as usize] |= 1 << (bit % 128));
        }
        for (index, node) in nodes.iter().enumerate() {
            varies[index] = node.sources().fold(varies[index], |marks, source| marks | varies[source]);
        }
        for (index, node) in nodes.iter().enumerate().rev() {
            smooth_sources(node).for_each(|source| needed[source] |= needed[index]);
        }
        let active: Vec<usize> = (0..nodes.len()).filter(|&at| varies[at] != 0 && needed[at] != 0).collect();
        let cost = |marks: &[u128], count: usize| {
            active.iter().map(|&at| marks[at].count_ones() as usize).sum::<usize>() * count.div_ceil(128)
        };
        let (forward, reverse) = (cost(&varies, inputs.len()), cost(&needed, outputs.len()));
        self.room_for(forward.min(reverse))?;

        let zero = self.constant(0.0);
        let slopes = if forward <= reverse {
            let mut slopes = vec![Vec::new(); outputs.len()];
            for input in inputs {
                let mut tangents = vec![zero; nodes.len()];
                tangents[input.node as usize] = self.constant(1.0);
                for &index in &active {
                    if nodes[index].sources().any(|source| tangents[source] != zero) {
                        for (source, factor) in self.partials(index, &nodes[index]) {
                            tangents[index] = accumulate(tangents[index], factor, tangents[source]);
                        }
                    }
                }
                slopes
                    .iter_mut()
                    .zip(outputs)
                    .for_each(|(row, output)| row.push(tangents[output.node as usize]));
            }
            slopes
        } else {
            let row = |output: &Value| {
                let mut adjoints = vec![zero; nodes.len()];
                adjoints[output.node as usize] = self.constant(1.0);
                for &index in active.iter().rev() {
                    if adjoints[index] != zero {
                        for (source, factor) in self.partials(index, &nodes[index]) {
                            adjoints[source] = accumulate(adjoints[source], factor, adjoints[index]);
                        }
                    }
                }
                inputs.iter().map(|input| adjoints[input.node as usize]).collect()
            };
            outputs.iter().map(row).collect()
        };
        self.room_for(0).map(|()| slopes)
    }

    /// The slope of a node along each of its operands. At a tie, `min` and `max` follow the first.
    fn partials(&self, index: usize, node: &Node) -> impl Iterator<Item = (usize, Value<'_>)> {
        let [a, b, c] = node.operands.map(|node| Value { circuit: self, node });
        let (own, one) = (Value { circuit: self, node: index as u32 }, self.constant(1.0));
        let either = |first, yes, no| {
            let share = Value::choose(first, 1.0, 0.0);
            [Some((yes, share)), Some((no, 1.0 - share))]
        };
        let partials = match node.operation {
            Operation::Add => [Some((a, one)), Some((b, one))],
            Operation::Subtract => [Some((a, one)), Some((b, -one))],
            Operation::Multiply => [Some((a, b)), Some((b, a))],
            Operation::Reciprocal => [Some((a, -(own * own))), None],
            Operation::Exponential => [Some((a, own)), None],
            Operation::Min => either(a.at_most(b), a, b),
            Operation::Max => either(a.at_least(b), a, b),
            Operation::Select => either(a, b, c),
            _ => [None, None],
        };
        partials.into_iter().flatten().map(|(source, factor)| (source.node as usize, factor))
    }
}

/// The operands through which slopes pass.
fn smooth_sources(node: &Node) -> impl Iterator<Item = usize> {
    node.sources().take(if node.operation == Operation::Exponential { 1 } else { 3 })
}

fn accumulate<'a>(sum: Value<'a>, factor: Value<'a>, slope: Value<'a>) -> Value<'a> {
    if slope.vanishes() {
        sum
    } else if factor == factor.constant(-1.0) {
        sum - slope
    } else {
        sum + factor * slope
    }
}
