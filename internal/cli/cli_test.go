package cli

import "testing"

func TestEveryCommandIsInASectionOfTheHelp(t *testing.T) {
	for _, cmd := range rootCommand().Commands() {
		if cmd.GroupID == "" {
			t.Errorf("add %s to helpSections", cmd.Name())
		}
	}
}
