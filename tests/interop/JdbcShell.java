import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.Method;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.sql.*;
import java.time.*;
import java.util.*;

/**
 * Lets the tests call JDBC. A request is a line of fields with tabs between them, the first of which
 * names the call. The reply is a line for each row, and then "ok" or "error" and the message.
 */
public class JdbcShell {
  private static final PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
  private static Connection connection;

  public static void main(String[] arguments) throws Exception {
    var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = in.readLine()) != null; ) {
      List<String> fields = List.of(line.split("\t", -1));
      try {
        call(fields.get(0), fields.get(1), fields.subList(2, fields.size()));
        out.println("ok");
      } catch (Exception error) {
        var message = new StringBuilder("error");
        for (Throwable cause = error; cause != null; cause = cause.getCause()) {
          message.append(' ').append(cause);
        }
        out.println(message.toString().replace('\n', ' '));
      }
    }
  }

  private static void call(String name, String subject, List<String> rest) throws Exception {
    switch (name) {
      case "connect" -> connection = DriverManager.getConnection(subject);
      case "times" -> times(subject, rest);
      case "close" -> connection.close();
      case "execute" -> execute(subject);
      case "prepared" -> prepared(subject, rest);
      case "describe" -> describe(subject);
      case "origins" -> origins(subject);
      case "echo" -> echo(subject);
      case "total" -> total(subject);
      case "metadata" -> metadata(subject, rest);
      default -> throw new IllegalArgumentException(name);
    }
  }

  private static void execute(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      print(statement.execute(sql) ? statement.getResultSet() : statement.getUpdateCount());
    }
  }

  /** Parameters are CLASS:TEXT. Where "+" follows each row of them, they run as a batch. */
  private static void prepared(String sql, List<String> parameters) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      int position = 0;
      for (String parameter : parameters) {
        if (parameter.equals("+")) {
          statement.addBatch();
          position = 0;
        } else {
          statement.setObject(++position, parse(parameter));
        }
      }
      if (parameters.contains("+")) {
        print(Arrays.stream(statement.executeBatch()).sum());
      } else {
        print(sql.startsWith("SELECT") ? statement.executeQuery() : statement.executeUpdate());
      }
    }
  }

  /** Binds and reads a date, a timestamp and a timestamptz, with JDBC's plain calls. */
  private static void times(String sql, List<String> times) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      statement.setDate(1, java.sql.Date.valueOf(times.get(0)));
      statement.setTimestamp(2, Timestamp.valueOf(LocalDateTime.parse(times.get(1))));
      statement.setTimestamp(3, Timestamp.from(Instant.parse(times.get(2))));
      try (ResultSet rows = statement.executeQuery()) {
        while (rows.next()) {
          print(new Timestamp(rows.getDate(1).getTime()).toLocalDateTime());
          out.printf(
              "row" + "\t%s".repeat(6) + "%n",
              rows.getObject(2, LocalDateTime.class),
              ((Timestamp) rows.getObject("t")).toLocalDateTime(),
              Timestamp.valueOf(rows.getString(2)).toLocalDateTime(),
              rows.getTimestamp(2, null).toLocalDateTime(),
              ((Timestamp) rows.getObject(2)).toLocalDateTime(),
              rows.getTimestamp(2).toLocalDateTime());
          print(rows.getTimestamp(3).toInstant() + "\t" + rows.getObject(3, Instant.class));
          print(rows.getString(4));
        }
      }
    }
  }

  private static Object parse(String parameter) {
    String[] parts = parameter.split(":", 2);
    return switch (parts[0]) {
      case "null" -> null;
      case "Boolean" -> Boolean.valueOf(parts[1]);
      case "Short" -> Short.valueOf(parts[1]);
      case "Integer" -> Integer.valueOf(parts[1]);
      case "Long" -> Long.valueOf(parts[1]);
      case "Float" -> Float.valueOf(parts[1]);
      case "Double" -> Double.valueOf(parts[1]);
      case "BigDecimal" -> new BigDecimal(parts[1]);
      case "Date" -> java.sql.Date.valueOf(parts[1]);
      case "Timestamp" -> Timestamp.valueOf(parts[1]);
      case "String" -> parts[1];
      default -> throw new IllegalArgumentException(parameter);
    };
  }

  private static void describe(String sql) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      ResultSetMetaData columns = statement.getMetaData();
      for (int column = 1; column <= columns.getColumnCount(); column++) {
        print(columns.getColumnLabel(column) + "\t" + JDBCType.valueOf(columns.getColumnType(column)));
      }
    }
  }

  /** What the driver finds out of the tables behind a result. */
  private static void origins(String sql) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      ResultSetMetaData columns = statement.getMetaData();
      for (int column = 1; column <= columns.getColumnCount(); column++) {
        out.printf(
            "row" + "\t%s".repeat(5) + "%n",
            columns.getTableName(column),
            columns.getColumnTypeName(column),
            columns.getPrecision(column),
            columns.getScale(column),
            columns.isNullable(column));
      }
    }
  }

  /** Reads each value as an object, and prints what the server makes of that as a parameter. */
  private static void echo(String sql) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql);
        ResultSet rows = statement.executeQuery()) {
      while (rows.next()) {
        for (int column = 1; column <= rows.getMetaData().getColumnCount(); column++) {
          String type = rows.getMetaData().getColumnTypeName(column).replaceAll("^_(.*)", "$1[]");
          String text = "SELECT encode(convert_to(?::" + type + "::text, 'UTF8'), 'hex')";
          try (PreparedStatement back = connection.prepareStatement(text)) {
            back.setObject(1, rows.getObject(column));
            print(type);
            print(back.executeQuery());
          }
        }
      }
    }
  }

  /** Adds up the first column, and the lengths of the second. */
  private static void total(String sql) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery(sql)) {
      long sum = 0;
      long length = 0;
      while (rows.next()) {
        sum += rows.getLong(1);
        length += rows.getString(2).length();
      }
      print(sum + "\t" + length);
    }
  }

  /** Calls a method of DatabaseMetaData. An empty argument is null. */
  private static void metadata(String name, List<String> arguments) throws Exception {
    Method method =
        Arrays.stream(DatabaseMetaData.class.getMethods())
            .filter(m -> m.getName().equals(name) && m.getParameterCount() == arguments.size())
            .findFirst()
            .orElseThrow();
    Object[] values = new Object[arguments.size()];
    Arrays.setAll(values, place -> argument(method.getParameterTypes()[place], arguments.get(place)));
    print(method.invoke(connection.getMetaData(), values));
  }

  private static Object argument(Class<?> type, String text) {
    if (text.isEmpty()) {
      return null;
    }
    return switch (type.getSimpleName()) {
      case "boolean" -> Boolean.valueOf(text);
      case "int" -> Integer.valueOf(text);
      case "String[]" -> text.split(",");
      default -> text;
    };
  }

  private static void print(Object result) throws SQLException {
    if (!(result instanceof ResultSet rows)) {
      out.println("row\t" + result);
      return;
    }
    while (rows.next()) {
      var line = new StringBuilder("row");
      for (int column = 1; column <= rows.getMetaData().getColumnCount(); column++) {
        // By position, version 18.3 of the driver cannot get a timestamptz as an object.
        line.append('\t').append(rows.getObject(rows.getMetaData().getColumnLabel(column)));
      }
      out.println(line);
    }
    rows.close();
  }
}
