//! Lowers a circuit to the steps that its outputs need, in the order in which they run.

use crate::circuit::{Node, Operation};

#[derive(Clone, Copy)]
pub enum Step {
    Compute { node: usize },
    Store { node: usize, row: usize },
}

pub struct Program {
    pub nodes: Vec<Node>,
    /// Inputs and constants need no step.
    pub steps: Vec<Step>,
    /// How many rows a frame must have.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    pub depth: usize,
}

impl Program {
    /// `outputs` pairs a row with the node to store there.
    pub fn new(mut nodes: Vec<Node>, outputs: &[(usize, usize)]) -> Self {
        let mut outputs = outputs.to_vec();
        for (_, node) in &mut outputs {
            // An input is copied first, as its own row may be overwritten. That happens after all else.
            if nodes[*node].operation.arity() == 0 {
                nodes.push(Node { operation: Operation::Copy, operands: [*node as u32, 0, 0] });
                *node = nodes.len() - 1;
            }
        }
        for node in nodes.iter_mut().filter(|node| node.operation == Operation::Exponential) {
            *node = Node { operation: Operation::Copy, operands: [node.operands[1], 0, 0] };
        }
        let readers = count_readers(&nodes, &outputs);
        for index in 0..nodes.len() {
            nodes[index] = fuse(&nodes, &readers, nodes[index]);
        }
        let readers = count_readers(&nodes, &outputs);

        // A row is overwritten as soon as its new value is ready and its old one has been read.
        let depth = outputs.iter().map(|output| output.0 + 1).max().unwrap_or(0);
        let mut last_read = vec![0; depth];
        let computed = (0..nodes.len()).filter(|&at| readers[at] > 0 && nodes[at].operation.arity() > 0);
        for index in computed.clone() {
            for source in nodes[index].sources().filter(|&at| nodes[at].operation == Operation::Input) {
                let row = nodes[source].operands[0] as usize;
                last_read.resize(last_read.len().max(row + 1), 0);
                last_read[row] = index;
            }
        }
        let due = |&(row, node): &(usize, usize)| node.max(last_read[row]);
        outputs.sort_by_key(due);
        let (mut outputs, mut steps) = (outputs.iter().peekable(), Vec::new());
        for index in computed {
            steps.push(Step::Compute { node: index });
            while let Some(&(row, node)) = outputs.next_if(|output| due(output) == index) {
                steps.push(Step::Store { node, row });
            }
        }
        Self { nodes, steps, depth: last_read.len() }
    }

    /// The nodes that `step` reads.
    pub fn sources(&self, step: Step) -> impl Iterator<Item = usize> {
        let (computed, stored) = match step {
            Step::Compute { node } => (Some(&self.nodes[node]), None),
            Step::Store { node, .. } => (None, Some(node)),
        };
        computed.into_iter().flat_map(Node::sources).chain(stored)
    }
}

/// How often each node is read on the way to the outputs.
fn count_readers(nodes: &[Node], outputs: &[(usize, usize)]) -> Vec<u32> {
    let mut readers = vec![0; nodes.len()];
    outputs.iter().for_each(|&(_, node)| readers[node] += 1);
    for (index, node) in nodes.iter().enumerate().rev() {
        if readers[index] > 0 {
            node.sources().for_each(|source| readers[source] += 1);
        }
    }
    readers
}

/// Joins a sum or difference with a product that nothing else reads.
fn fuse(nodes: &[Node], readers: &[u32], node: Node) -> Node {
    let [left, right, _] = node.operands;
    let join = |operation, product: u32, rest| {
        let Node { operation: kind, operands: [a, b, _] } = nodes[product as usize];
        (kind == Operation::Multiply && readers[product as usize] == 1)
            .then_some(Node { operation, operands: [a, b, rest] })
    };
    let fused = match node.operation {
        Operation::Add => {
            join(Operation::MultiplyAdd, right, left).or_else(|| join(Operation::MultiplyAdd, left, right))
        }
        Operation::Subtract => join(Operation::MultiplySubtract, right, left),
        _ => None,
    };
    fused.unwrap_or(node)
}
