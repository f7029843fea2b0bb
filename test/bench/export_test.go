package bench

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/embedded"
)

// factsPerOrder are its own, its customer's, the edge between them, and its delivery.
const factsPerOrder = 4

// An export is a file of orders in one format.
type export struct {
	format, header string
	row            string // takes the order, its customer, its total and its time
	flags          []string
	// parse calls visit with the id and the text of each record.
	parse func(r io.Reader, visit func(id string, text []byte)) error
}

// orderID scatters the ids, as Stripe's and Salesforce's are. Ids in order would spare the store most of its sorting.
func orderID(i int) string { return "o" + strconv.FormatUint(uint64(i+1)*0x9e3779b97f4a7c15, 36) }

func jsonlExport() export {
	return export{
		format: "jsonl",
		row: `{"node":"Order/%[1]s","props":{"total":"%[3]s EUR","placed_at":"%[4]s"},"valid_from":"%[4]s","source":"erp"}
{"node":"Customer/%[2]s","props":{"country":"DE"},"valid_from":"always","source":"erp"}
{"edge":"placed_by","from":"Order/%[1]s","to":"Customer/%[2]s","valid_from":"%[4]s","source":"erp"}
{"node":"Order/%[1]s","props":{"delivered_on":"%.10[4]s"},"valid_from":"%[4]s","source":"erp"}
`,
		parse: func(r io.Reader, visit func(string, []byte)) error {
			lines := bufio.NewScanner(r)
			for lines.Scan() {
				var line map[string]any
				if err := json.Unmarshal(lines.Bytes(), &line); err != nil {
					return err
				}
				visit(fmt.Sprint(line["node"], line["from"]), []byte(lines.Text()))
			}
			return lines.Err()
		},
	}
}

func csvExport() export {
	return export{
		format: "csv", header: "Order,Customer,Country,Total,Placed at,Delivered on\n", row: "%[1]s,%[2]s,DE,%[3]s,%[4]s,%.10[4]s\n",
		flags: []string{"--map", "orders"},
		parse: func(r io.Reader, visit func(string, []byte)) error {
			for rows := csv.NewReader(r); ; {
				cells, err := rows.Read()
				if errors.Is(err, io.EOF) {
					return nil
				} else if err != nil {
					return err
				}
				visit(cells[0], []byte(strings.Join(cells, ",")))
			}
		},
	}
}

func (e export) write(b *testing.B, n int) string {
	f := must(os.Create(filepath.Join(b.TempDir(), "orders."+e.format)))(b)
	w := bufio.NewWriter(f)
	must(w.WriteString(e.header))(b)
	for i := range n {
		placed := time.Date(2026, 1, 1, 0, 0, i, 0, time.UTC).Format(time.RFC3339)
		must(fmt.Fprintf(w, e.row, orderID(i), "c"+orderID(n+i), fmt.Sprintf("%d.%02d", 5+i%500, i%100), placed))(b)
	}
	must(0, errors.Join(w.Flush(), f.Close()))(b)
	return f.Name()
}

// baseline returns how long it takes merely to parse a file and write its records to Pebble, under their ids.
func (e export) baseline(b *testing.B, file string) time.Duration {
	db, f := must(embedded.Open(b.TempDir()))(b), must(os.Open(file))(b)
	defer func() { must(0, db.Close())(b) }() // so that its compactions are over before the load starts
	s := db.Tenant("baseline")
	began := time.Now()
	var batch []store.Record
	n := 0
	err := e.parse(f, func(id string, text []byte) {
		n++
		batch = append(batch, store.Record{Key: id + "/" + strconv.Itoa(n), Body: text})
		if len(batch) == 1000 {
			must(0, s.Stage(b.Context(), batch))(b)
			batch = batch[:0]
		}
	})
	must(0, errors.Join(err, s.Append(b.Context(), func(uint64) ([]store.Record, uint64, error) { return batch, 1, nil }), f.Close()))(b)
	return time.Since(began)
}
