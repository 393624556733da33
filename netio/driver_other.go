//go:build !linux

package netio

var newDriver = newPlainDriver
