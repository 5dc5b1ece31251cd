//! Nodes by number, and lists of them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Block {
    pub nodes: Vec<NodeId>,
    /// The value of an `if` arm or a loop condition.
    pub result: Option<NodeId>,
    /// Control is known never to reach the end.
    pub diverges: bool,
}

impl Block {
    /// The arm of an `if` that only gives a value.
    pub fn giving(result: NodeId) -> Self {
        Self { result: Some(result), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty() && self.result.is_none()
    }
}
