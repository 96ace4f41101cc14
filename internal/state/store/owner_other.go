//go:build !unix

package store

import "io/fs"

// ownerOf is the same for all files on Windows, where a new one takes its folder's permissions.
func ownerOf(fs.FileInfo) owner { return owner{-1, -1} }
