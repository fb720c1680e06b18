// One page view of an ad server: score, show, click. The daemon serves ../../ads.yaml.
//
// usage: adserver [ADDRESS]
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	clickdv1 "clickd/v1"
)

const model = "ads"

type ad struct {
	id    int64
	price float32
	bid   float32 // what the advertiser pays for a click
}

var ads = []ad{{101, 24.5, 0.40}, {102, 899, 0.55}, {103, 3.2, 0.30}}

// Text goes as it is, and the daemon makes ids of it. A list has its length for each row.
var visitor = []*clickdv1.Column{
	{Name: "user", Tokens: [][]byte{[]byte("u-1842")}},
	{Name: "interests", Tokens: [][]byte{[]byte("cycling"), []byte("coffee")}, Lengths: []uint32{2}},
}

func columnsOf(ads ...ad) []*clickdv1.Column {
	ids, prices := &clickdv1.Column{Name: "ad"}, &clickdv1.Column{Name: "price"}
	for _, a := range ads {
		ids.Ids = append(ids.Ids, a.id)
		prices.Numbers = append(prices.Numbers, a.price)
	}
	return []*clickdv1.Column{ids, prices}
}

func randomID() []byte {
	id := make([]byte, 16)
	if _, err := rand.Read(id); err != nil {
		panic(err)
	}
	return []byte(fmt.Sprintf("%x", id))
}

// choose returns the ad that earns most. A real auction would allow milliseconds, and fall back on
// a ranking of its own.
func choose(client clickdv1.PredictorClient) (ad, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	reply, err := client.Predict(ctx, &clickdv1.PredictRequest{
		Model: model, Rows: uint32(len(ads)), Context: visitor, Candidates: columnsOf(ads...),
	})
	if err != nil {
		return ad{}, err
	}
	best := 0
	for i, score := range reply.Scores {
		fmt.Printf("ad %d scores %.9g\n", ads[i].id, score)
		if score*ads[i].bid > reply.Scores[best]*ads[best].bid {
			best = i
		}
	}
	return ads[best], nil
}

// send tries for ten seconds. With a batch id, feedback that arrives twice is learned once.
func send(client clickdv1.PredictorClient, feedback *clickdv1.Feedback) error {
	feedback.Model, feedback.BatchId = model, randomID()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	for {
		_, err := client.SendFeedback(ctx, feedback)
		switch status.Code(err) {
		case codes.Unavailable, codes.ResourceExhausted, codes.Canceled:
			time.Sleep(200 * time.Millisecond)
		default:
			return err
		}
	}
}

func pageView(client clickdv1.PredictorClient) error {
	winner, err := choose(client)
	if err != nil {
		return err
	}

	// Show it, and report it with the features that it was scored by.
	impression := [][]byte{randomID()}
	if err := send(client, &clickdv1.Feedback{
		Rows: 1, Context: visitor, Candidates: columnsOf(winner), ImpressionIds: impression,
	}); err != nil {
		return err
	}
	fmt.Printf("ad %d shown\n", winner.id)

	// The ad's link carries the impression's id. Without a click, it is learned as a negative.
	if err := send(client, &clickdv1.Feedback{ClickIds: impression}); err != nil {
		return err
	}
	fmt.Printf("ad %d clicked\n", winner.id)
	return nil
}

func main() {
	address := "127.0.0.1:7070"
	if len(os.Args) > 1 {
		address = os.Args[1]
	}
	// These calls suit Debian 12's gRPC, 1.33. Newer ones prefer grpc.NewClient.
	connection, err := grpc.Dial(address, grpc.WithInsecure())
	if err != nil {
		log.Fatal(err)
	}
	defer connection.Close()
	if err := pageView(clickdv1.NewPredictorClient(connection)); err != nil {
		log.Fatal(err)
	}
}
