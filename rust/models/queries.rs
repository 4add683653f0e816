//! The questions that an agent is asked.

/// How many tasks there are, I to XI.
pub const TASKS: usize = 11;

/// One task, asked with one of the two outer variables as Ci.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Query {
    /// From 0 for task I.
    pub task: usize,
    /// 0 where variable 1 is Ci, and 1 where variable 2 is.
    pub asked: usize,
}

/// Tasks I to XI, with variable 1 as Ci.
pub const EVERY_TASK: [Query; TASKS] = list(1);

/// Each task with variable 1 and then variable 2 as Ci. I and III single out neither, and come once.
pub const EVERY_QUERY: [Query; 20] = list(2);

const fn list<const N: usize>(ways: usize) -> [Query; N] {
    let mut queries = [Query { task: 0, asked: 0 }; N];
    let mut index = 1;
    while index < N {
        let Query { task, asked } = queries[index - 1];
        let again = asked + 1 < ways && task != 0 && task != 2;
        queries[index] = if again { Query { task, asked: 1 } } else { Query { task: task + 1, asked: 0 } };
        index += 1;
    }
    queries
}
