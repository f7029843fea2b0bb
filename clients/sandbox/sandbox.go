// Package sandbox runs a command within the bounds that Precept gives it: it asks for sandbox.start, has bubblewrap
// build what the obligations say, and ends the session at a limit or a stop. The network is left to package proxy.
//
// It works only on Linux. Start reading at [Session.Run], in session_linux.go.
package sandbox

import (
	"time"

	precept "github.com/precept-graph/precept/clients/go"
)

// Action is what a session asks Precept for.
const Action = "sandbox.start"

// A Session is one run of a command, on this process's standard streams. Its paths are absolute, and have no links.
type Session struct {
	// Config has the agent's token. With an executor's too, the hook inside redeems permits and reports outcomes.
	Config precept.Config
	// Command is the program and its arguments. It starts in Dir, which is within Project.
	Command            []string
	Project, Dir, Home string
	// Disposable has the command work on a copy, of which only the folder Output is kept. Output may be empty.
	Disposable bool
	Output     string
	// Wait is how long to wait for a REVIEW to be answered.
	Wait time.Duration

	// State is the folder for the sandboxes' caches, and for the files of those that run.
	State string
	// Private are Precept's own files and folders, which are always hidden. Setup are those that can always be read, such as its binary.
	Private, Setup []string
	// First is a command line that calls [Inside]. Last is one that calls [Session.ClearUp] with these settings and PRECEPT_TOKEN.
	First, Last []string
	// Notify tells the user of something that is no failure.
	Notify func(text string)
}

// An EndedError is why Precept ended a session before its command had exited.
type EndedError struct {
	// Ending is for the log, such as "time limit".
	Ending string
	Reason string
}

func (e *EndedError) Error() string { return "Precept ended the session: " + e.Reason }
