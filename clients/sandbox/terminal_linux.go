package sandbox

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"slices"

	"github.com/creack/pty"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// streams are the command's standard input, output and error. The host's terminal never enters the sandbox,
// where a program could type into it or go on reading it: the command gets a terminal of its own, which is relayed.
type streams struct {
	host       [3]*os.File
	isTerminal [3]bool
	// copies write the output to files. They end once the sandbox has.
	copies *errgroup.Group
}

func hostStreams() streams {
	s := streams{host: [3]*os.File{os.Stdin, os.Stdout, os.Stderr}, copies: &errgroup.Group{}}
	for i, f := range s.host {
		s.isTerminal[i] = term.IsTerminal(int(f.Fd()))
	}
	return s
}

// files returns what the first process gets for each stream. The caller closes those that are not the host's.
// A file or a device is given as a pipe, or else the command could open it again through /proc, to read it or empty it.
func (s streams) files() (files []*os.File, err error) {
	var previous fs.FileInfo
	for i, f := range s.host {
		var info fs.FileInfo
		info, err = f.Stat()
		switch {
		case err != nil:
		case s.isTerminal[i] || info.IsDir():
			f, err = os.Open(os.DevNull)
		case info.Mode().Type()&(fs.ModeNamedPipe|fs.ModeSocket) != 0:
		case i == 0:
			f, err = pipeFrom(f)
		case i == 2 && os.SameFile(info, previous): // one pipe keeps the two in order
			f = files[1]
		default:
			f, err = s.pipeTo(f)
		}
		if err != nil {
			return files, err
		}
		files, previous = append(files, f), info
	}
	return files, nil
}

// closeOwn closes the files that are not the host's.
func (s streams) closeOwn(files []*os.File) {
	for _, f := range files {
		if !slices.Contains(s.host[:], f) {
			_ = f.Close() // nothing was written through it here
		}
	}
}

// pipeTo returns a pipe that leads to a file.
func (s streams) pipeTo(file *os.File) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.copies.Go(func() error {
		defer func() { _ = r.Close() }() // so that the command learns of a failure
		if _, err := io.Copy(file, r); err != nil {
			return fmt.Errorf("some of the command's output is lost: %w", err)
		}
		return nil
	})
	return w, nil
}

// notices returns where to write lines for the user.
func (s streams) notices() io.Writer {
	if s.isTerminal[2] {
		return lineWriter{s.host[2]}
	}
	return s.host[2]
}

// A lineWriter ends lines as a terminal in raw mode needs.
type lineWriter struct{ io.Writer }

func (w lineWriter) Write(text []byte) (int, error) {
	_, err := w.Writer.Write(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")))
	return len(text), err
}

// pipeFrom returns a pipe that gives what a reader has.
func pipeFrom(source io.Reader) (*os.File, error) {
	r, w, err := os.Pipe()
	if err == nil {
		go func() {
			_, _ = io.Copy(w, source) // the other end need not read it all
			_ = w.Close()
		}()
	}
	return r, err
}

// relay joins the sandbox's terminal to the host's. Once the sandbox has ended, the function that it returns
// waits for the last output, and restores the host's terminal.
func (s streams) relay(inner *os.File) (finish func()) {
	first := slices.Index(s.isTerminal[:], true)
	if first < 0 {
		return func() {}
	}
	outer, screen := s.host[first], s.host[first]
	if at := slices.Index(s.isTerminal[1:], true); at >= 0 {
		screen = s.host[1+at]
	}
	restore := s.relayKeys(inner)
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, unix.SIGWINCH)
	_ = pty.InheritSize(outer, inner) // a terminal may have no size
	go func() {
		for range resized {
			_ = pty.InheritSize(outer, inner)
		}
	}()
	shown := make(chan struct{})
	go func() {
		_, _ = io.Copy(screen, inner) // it ends in an error when the sandbox does
		close(shown)
	}()
	return func() {
		<-shown
		signal.Stop(resized)
		close(resized)
		restore()
	}
}

// relayKeys passes each key on as it is typed, unless this is a background job.
func (s streams) relayKeys(inner *os.File) (restore func()) {
	fd := int(s.host[0].Fd())
	before, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	if group, groupErr := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err != nil || groupErr == nil && group != unix.Getpgrp() {
		return func() {}
	}
	_ = unix.IoctlSetTermios(int(inner.Fd()), unix.TCSETS, before) // its defaults will do
	_, _ = term.MakeRaw(fd)                                        // otherwise keys come a line at a time
	if raw, err := unix.IoctlGetTermios(fd, unix.TCGETS); err == nil && !s.isTerminal[1] {
		raw.Oflag = before.Oflag // the next program in the pipeline writes lines to it
		_ = unix.IoctlSetTermios(fd, unix.TCSETS, raw)
	}
	go func() { _, _ = io.Copy(inner, s.host[0]) }()
	return func() { _ = unix.IoctlSetTermios(fd, unix.TCSETSF, before) } // it drops the terminal's unread answers, which the shell would take as typed
}
