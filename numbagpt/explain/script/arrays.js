// Helpers for arrays of numbers.

const computeSum = (values) => values.reduce((sum, value) => sum + value, 0);
const findMax = (values) => values.reduce((max, value) => Math.max(max, value), -Infinity);
const findMin = (values) => -findMax(values.map((value) => -value));
const findRange = (values) => [findMin(values), findMax(values)];
const createIndices = (count) => [...Array(count).keys()];
