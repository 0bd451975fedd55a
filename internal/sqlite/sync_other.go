//go:build !linux

package sqlite

import "modernc.org/libc"

func preferFdatasync(*libc.TLS) {}
