// Package disks tests Sluice on real ext4 file systems that lose power or fill up.
//
// The tests mount images, so they need Linux, root and the build tag "root".
package disks
