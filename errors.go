package sluice

import (
	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/engine"
)

// Errors come wrapped with details: test for them with errors.Is.
var (
	// ErrClosed means that the broker has been closed.
	ErrClosed = engine.ErrClosed
	// ErrFailed means that a disk write or sync failed, and the broker has stopped
	// for good. Close it and open it again.
	ErrFailed = engine.ErrFailed
	// ErrLocked means that another broker has the directory open.
	ErrLocked = disk.ErrLocked
	// ErrDamaged means that stored data failed a check. The error names the file and position.
	ErrDamaged = disk.ErrDamaged
	// ErrDiskFull refuses a message until the disk has room again.
	ErrDiskFull = engine.ErrDiskFull
	// ErrNoMemory refuses what would go over the memory budget.
	ErrNoMemory = engine.ErrNoMemory
	// ErrTooLarge refuses a message, a batch or a name that is over its limit.
	ErrTooLarge = engine.ErrTooLarge
	// ErrOption is a wrong value for an option.
	ErrOption = engine.ErrOption
	// ErrFull refuses a message that finds its stream at capacity. The error names the group that is behind.
	ErrFull = engine.ErrFull
	// ErrNotOwner means that a delivery has been acknowledged already, or has gone to another consumer.
	ErrNotOwner = engine.ErrNotOwner
	// ErrRedrive means that a stream has messages, and none of them could be sent back.
	ErrRedrive = engine.ErrRedrive
	// ErrWrongType means that a Redis client has made the name a list or a string.
	ErrWrongType = engine.ErrWrongType
	// ErrNoStream means that the stream does not exist, or was deleted while in use.
	ErrNoStream = engine.ErrNoStream
	// ErrNoGroup means that the group does not exist, or was deleted while in use.
	ErrNoGroup = engine.ErrNoGroup
	// ErrGroupExists is from creating a group twice.
	ErrGroupExists = engine.ErrGroupExists
	// ErrPartition is a partition named where a whole stream is needed, or the reverse.
	ErrPartition = engine.ErrPartition
)
