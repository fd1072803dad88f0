// The default module ids depend on the checkout's path, so that no two builds would be the same.
module.exports = { optimization: { moduleIds: "natural", chunkIds: "natural" } };
