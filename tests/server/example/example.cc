// Usage: example ADDRESS
// Adds a sale to the sample shop, and prints the units sold in each country.

#include <orrery/orrery.h>

#include <iostream>

int main(int argc, char** argv) {
  using orrery::Value;
  try {
    const orrery::Client client({.address = argc > 1 ? argv[1] : "127.0.0.1:7654"});

    orrery::Appender sales(client, "Sales", {.columns = {"Time", "StoreID", "Quantity"}});
    sales.Append({Value::Text("2024-04-01 09:30"), Value::BigInt(1), Value::BigInt(3)});
    sales.Flush();

    const orrery::AggregateQuery query = orrery::AggregateBuilder("Sales")
                                             .GroupBy("StoreID.Country")
                                             .Sum("Quantity", "units")
                                             .OrderByDescending("units")
                                             .Build();
    const orrery::Batch rows = client.Aggregate(query).ReadAll();
    for (std::size_t row = 0; row < rows.row_count; ++row) {
      std::cout << orrery::ValueText(rows.columns[0].ValueAt(row)) << ','
                << orrery::ValueText(rows.columns[1].ValueAt(row)) << '\n';
    }
  } catch (const orrery::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
