package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/cmd/precept/internal/show"
	"github.com/precept-graph/precept/graph/value"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	chunkBytes = 1 << 20
	// inlineBytes is how much of its files one request carries itself.
	inlineBytes = 4 << 20
)

func loadCommand() *cobra.Command {
	var asOf string
	cmd := &cobra.Command{
		Use:   "load [--as-of TIME] PACK|FACTS.jsonl|-",
		Short: "Load a pack or a file of facts into a server, all or nothing",
		Args:  oneArgument("a pack's folder, a JSONL file or - for standard input"),
	}
	server := remoteFlags(cmd)
	cmd.Flags().StringVar(&asOf, "as-of", "", "the `time` at which the sources knew the lines that have no as_of (default now)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path := args[0]
		isPack := path != stdin && isFolder(path)
		var known *timestamppb.Timestamp
		if cmd.Flags().Changed("as-of") {
			at, err := value.ParseInstant(asOf)
			switch {
			case isPack:
				return errors.New("--as-of dates one file of facts; in a pack, give the lines an as_of")
			case err != nil:
				return fmt.Errorf("--as-of: %w", err)
			case at == value.Always:
				return errors.New("--as-of: a source knows at some time, not always; write a date or a timestamp")
			}
			known = timestamppb.New(at.Time())
		}
		return server.with(func(conn grpc.ClientConnInterface) error {
			if isPack {
				return loadPack(cmd, conn, path)
			}
			return loadFacts(cmd, conn, path, known)
		})
	}
	return cmd
}

func loadPack(cmd *cobra.Command, conn grpc.ClientConnInterface, dir string) error {
	files, err := packFiles(dir)
	if err != nil {
		return err
	}
	u, req := newUploader(conn), &preceptv1.LoadPackRequest{}
	for _, f := range files {
		r, err := f.Open()
		if err != nil {
			return err
		}
		file, err := u.file(cmd.Context(), f.Name, r)
		if err = errors.Join(err, r.Close()); err != nil {
			return err
		}
		req.Files = append(req.Files, file)
	}
	report, err := preceptv1.NewPolicyServiceClient(conn).LoadPack(cmd.Context(), req)
	if err != nil {
		return err
	}
	return reportPack(cmd, dir, report)
}

func reportPack(cmd *cobra.Command, dir string, report *preceptv1.LoadPackResponse) error {
	return cmp.Or(show.Lines(cmd.ErrOrStderr(), show.Warnings(report)...), show.Lines(cmd.OutOrStdout(), show.Pack(dir, report)...))
}

func loadFacts(cmd *cobra.Command, conn grpc.ClientConnInterface, path string, asOf *timestamppb.Timestamp) error {
	name, f, err := openFile(cmd, path)
	if err != nil {
		return err
	}
	u, req := newUploader(conn), &preceptv1.LoadFactsRequest{AsOf: asOf}
	r, err := expectJSONL(name, f)
	if err == nil {
		req.File, err = u.file(cmd.Context(), name, r)
	}
	if err = errors.Join(err, f.Close()); err != nil {
		return err
	}
	res, err := u.graph.LoadFacts(cmd.Context(), req)
	if err != nil {
		return err
	}
	return show.Lines(cmd.OutOrStdout(), show.Load(res.GetLoad()))
}

// An uploader prepares the files of one request.
type uploader struct {
	graph preceptv1.GraphServiceClient
	room  int // bytes that the request can still carry
}

func newUploader(conn grpc.ClientConnInterface) *uploader {
	return &uploader{graph: preceptv1.NewGraphServiceClient(conn), room: inlineBytes}
}

// file returns a small file whole. A large one it uploads, holding one chunk at a time.
func (u *uploader) file(ctx context.Context, name string, r io.Reader) (*preceptv1.File, error) {
	file := &preceptv1.File{Name: name}
	for {
		chunk, err := io.ReadAll(io.LimitReader(r, chunkBytes))
		switch {
		case err != nil:
			return nil, fmt.Errorf("read %s: %w", name, err)
		case len(chunk) == 0:
			return file, nil
		case len(file.GetChunkIds()) == 0 && len(chunk) < min(chunkBytes, u.room):
			file.Data, u.room = chunk, u.room-len(chunk)
			return file, nil
		}
		res, err := u.graph.UploadChunk(ctx, &preceptv1.UploadChunkRequest{Data: chunk})
		if err != nil {
			return nil, err
		}
		file.ChunkIds = append(file.ChunkIds, res.GetChunkId())
	}
}
