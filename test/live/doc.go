// Package live tests decisions on sources that are read live, against real databases.
package live
