//! Saves and restores a variable or workgroup memory. Each invocation keeps a share of the latter,
//! so the whole workgroup must do that together.

use crate::{Barrier, BinaryOp, Builtin, Editor, Module, NodeId, Place, Root, Type};

/// Memory as a list of elements, however its arrays are nested.
struct Elements {
    sizes: Vec<usize>,
    ty: Type,
    invocations: usize,
}

impl Elements {
    fn of(module: &Module, root: Root) -> Self {
        let (mut sizes, mut ty) = (Vec::new(), module.root_type(root));
        while let Type::Array(element, len) = ty {
            sizes.push(len);
            ty = (*element).clone();
        }
        Self { sizes, ty, invocations: module.workgroup_size.iter().product::<u32>() as usize }
    }

    fn count(&self) -> usize {
        self.sizes.iter().product()
    }

    fn share(&self) -> Type {
        Type::array(self.ty.clone(), self.count().div_ceil(self.invocations))
    }

    /// Visits each element of this invocation's share, with its position in the share.
    fn for_each(
        &self,
        editor: &mut Editor<'_>,
        root: Root,
        visit: impl FnOnce(&mut Editor<'_>, Place, NodeId),
    ) {
        editor.repeat(self.count().div_ceil(self.invocations), |editor, k| {
            let before = editor.binary_with(BinaryOp::Mul, k, self.invocations as i128);
            let own = editor.builtin(Builtin::LocalIndex);
            let at = editor.binary(BinaryOp::Add, before, own);
            let (mut place, mut inner) = (Place::from(root), self.count());
            for (depth, &size) in self.sizes.iter().enumerate() {
                inner /= size.max(1);
                let whole = if inner == 1 {
                    at
                } else {
                    editor.binary_with(BinaryOp::Div, at, inner as i128)
                };
                let index = if depth == 0 {
                    whole
                } else {
                    editor.binary_with(BinaryOp::Rem, whole, size as i128)
                };
                place = place.at(index);
            }
            if self.count().is_multiple_of(self.invocations) {
                return visit(editor, place, k);
            }
            let exists = editor.binary_with(BinaryOp::Lt, at, self.count() as i128);
            editor.when(exists, |editor| visit(editor, place, k));
        });
    }
}

/// The type of what `save` gives.
pub(super) fn saved_type(module: &Module, root: Root) -> Type {
    match root {
        Root::Shared(_) => Elements::of(module, root).share(),
        _ => module.root_type(root),
    }
}

/// Runs `act` while no invocation uses these roots otherwise.
fn undisturbed<T>(
    editor: &mut Editor<'_>,
    roots: &[Root],
    act: impl FnOnce(&mut Editor<'_>) -> T,
) -> T {
    let is_shared = roots.iter().any(|root| matches!(root, Root::Shared(_)));
    is_shared.then(|| editor.barrier(Barrier::Workgroup));
    let result = act(editor);
    is_shared.then(|| editor.barrier(Barrier::Workgroup));
    result
}

pub(super) fn save(editor: &mut Editor<'_>, roots: &[Root]) -> Vec<NodeId> {
    let save = |editor: &mut Editor<'_>, root: Root| {
        let name = format!("earlier_{}", editor.root_name(root));
        let mut from = Place::from(root);
        if let Root::Shared(_) = root {
            let elements = Elements::of(editor, root);
            from = editor.zeroed("share", &elements.share());
            elements.for_each(editor, root, |editor, element, k| {
                let value = editor.load(element);
                editor.store(from.at(k), value);
            });
        }
        let value = editor.load(from);
        editor[value].name = Some(name.into());
        value
    };
    undisturbed(editor, roots, |editor| roots.iter().map(|&root| save(editor, root)).collect())
}

pub(super) fn restore(editor: &mut Editor<'_>, roots: &[Root], values: &[NodeId]) {
    undisturbed(editor, roots, |editor| {
        for (&root, &value) in roots.iter().zip(values) {
            match root {
                Root::Shared(_) => {
                    Elements::of(editor, root).for_each(editor, root, |editor, element, k| {
                        let own = editor.element(value, k);
                        editor.store(element, own);
                    })
                }
                _ => editor.store(root.into(), value),
            }
        }
    });
}

/// Writes the zeros that workgroup memory starts with, so that the checked device lets all of it be saved.
pub(super) fn clear(editor: &mut Editor<'_>, root: Root) {
    let elements = Elements::of(editor, root);
    let zero = editor.zero(&elements.ty);
    elements.for_each(editor, root, |editor, element, _| editor.store(element, zero));
    editor.barrier(Barrier::Workgroup);
}
