//go:build !linux

package hook

import "errors"

func checkServedFromOutside(string) error { return errors.New("only Linux has a sandbox; remove it") }
