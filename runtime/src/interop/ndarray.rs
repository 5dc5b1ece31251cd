//! Tensors from and to the arrays of `ndarray`.

use ndarray::{Array, ArrayD, ArrayRef, Dimension};

use crate::lang::KernelValue;
use crate::{Device, Error, Result, Tensor};

impl Device {
    /// A tensor of an array's shape and elements. The array may have any layout.
    pub fn tensor_from_ndarray<T: KernelValue, D: Dimension>(
        &self,
        array: &ArrayRef<T, D>,
    ) -> Result<Tensor<T>> {
        // First, since a broadcast array can be far larger than the host's memory.
        let mut tensor = self.zeros(array.shape())?;
        match array.as_slice() {
            Some(values) => tensor.write(values)?,
            None => tensor.write(&array.iter().copied().collect::<Vec<_>>())?,
        }
        Ok(tensor)
    }
}

impl<T: KernelValue> Tensor<T> {
    /// Waits, and copies the tensor to an array of its shape, such as an `Array2` or an `ArrayD`.
    pub fn to_ndarray<D: Dimension>(&self) -> Result<Array<T, D>> {
        let unfit = |detail| Error::ArrayShape { shape: self.shape().into(), detail };
        if let Some(axes) = D::NDIM.filter(|&axes| axes != self.shape().len()) {
            return Err(unfit(format!(
                "has {axes} axes; reshape the tensor, or ask for an `ArrayD`"
            )));
        }
        let array = ArrayD::from_shape_vec(self.shape(), self.to_vec()?)
            .and_then(ArrayD::into_dimensionality);
        array.map_err(|error| unfit(format!("is refused by ndarray: {error}")))
    }
}
