// Package segment keeps the messages of each partition: the newest in memory,
// the rest in immutable files that many partitions share. It imports disk,
// codec, message and batch.
//
// A Log does no I/O and has no lock; its owner serialises calls. What it needs
// from a file it asks of a Loader, which can put the read off until the owner
// has let go of its lock. A Store is safe for concurrent use.
//
// Bytes that a block has once shown never change, so readers keep blocks
// without copying them. Removal is logical until a Flush leaves messages out.
package segment
